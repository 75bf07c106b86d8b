// The output of the top-k kernels, and the input of their next step.
#pragma once

#include "runtime/team.cuh"

// A list of targets and their sums for each source. The lists lie in any order, and may have gaps between
// them. `targets` and `sums` can be read for one pack past the last list.
struct SumLists {
  const i32* sources;
  i64* start;
  i32* count;  // The list's length, or one of the two failures below.
  i32* targets;
  double* sums;
};

// gpulink/topk/launching.py mirrors these.
constexpr i32 kUndecided = -1;  // The team's table is too small, or the sums are too coarse to decide the list.
constexpr i32 kOutputFull = -2;
