// The sums over local communities, which community_pairs.cu and community_sources.cu both make.
//
// The community of (a, b) at length n holds the inner nodes of the simple a-b paths of that length.
// A node has i neighbours in it, and e others, a and b aside. With f = (1 + i)/(1 + e) for `ratio`
// and f = 1/(1 + e) for `inverse`, the sums are of f_u over the paths a-u-b (length 2), and of
// sqrt(f_u f_v) over the paths a-u-v-b (length 3). Outputs start at 0; null ones are left out.
#pragma once

#include "exact_sum.cuh"

struct alignas(16) Weights {
  double ratio, inverse;
};

// A node's room, 1 + i + e, is one more than its links to nodes other than a and b.
TEAM_FN Weights weights_of(i32 internal, i32 room) {
  const double inverse = 1.0 / (room - internal);
  return {(1 + internal) * inverse, inverse};
}

TEAM_FN Weights roots_of(Weights weights) { return {sqrt(weights.ratio), sqrt(weights.inverse)}; }

struct WeightSum {
  ExactSum ratio, inverse;

  TEAM_FN void add(Weights term) {
    ratio.add(term.ratio);
    inverse.add(term.inverse);
  }
  template <class Lanes> TEAM_FN void store(const Lanes& lanes, double& to_ratio, double& to_inverse) const {
    const Weights totals{ratio.total(lanes), inverse.total(lanes)};
    if (!lanes.leads()) return;
    to_ratio = totals.ratio;
    to_inverse = totals.inverse;
  }
};
