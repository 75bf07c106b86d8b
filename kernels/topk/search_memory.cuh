// The working memory of one team of a top-k kernel. gpulink/topk/teams.py gives the lengths.
#pragma once

#include "runtime/team_arrays.cuh"
#include "topk/spans.cuh"

struct SearchMemory {
  i64 slots;  // The size of the SumTable: a power of two, or else the number of nodes.
  i64 capacity;  // The most entries that it takes.
  Movable<i64> sums;  // It comes first, because the CPU's vector loads need it aligned to 64 bytes.
  Scratch<double> real_sums;  // RealSums has these in place of `sums`.
  Movable<i32> keys;  // Empty where there is a slot for every node.
  Movable<i32> used;
  Movable<i32> listed_nodes;  // With the next, the Shortlist.
  Movable<double> listed_sums;
  OnChip<double> workspace;  // For selecting from the Shortlist.
  OnChip<Span> spans;  // Only hashed_sums.cuh uses them.
  OnChip<i32> counters;
};
