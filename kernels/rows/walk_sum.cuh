// A score that is a weighted sum over walks, where F holds the nodes' factors:
//
//     S = sum over n from 2 of weights[n - 2] * A (F A)^(n - 1)
#pragma once

#include "lib/rows.cuh"
#include "topk/path_step.cuh"

constexpr double kUnlisted = -1e300;  // A score that no walks can lift above 0.

// gpulink/indexes/spec.py describes these fields, and gpulink/topk/rows.py fills them in.
struct WalkSum {
  const double* weights;
  i64 longest;  // The links of the longest walk.
  const double* factors;
  const double* factors_around;  // Their sum over each node's neighbours. Null unless paths of 4 links must be simple.
  i64 ends;  // How the two ends' factors multiply the score: one of the enum below.
  i64 shortest_only;
  i64 has_long_sums;  // Whether a node may add so many fractions that it must add them in blocks.

  enum Ends { kNone, kProduct, kSum };

  template <class Values> TEAM_FN Values with_ends(Values sum, Values source_factor, i32 target) const {
    if (ends == kNone) return sum;
    return sum * (ends == kProduct ? source_factor * factors[target] : source_factor + factors[target]);
  }
};
