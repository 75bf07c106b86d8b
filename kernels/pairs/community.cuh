// The sums over local communities, which community_pairs.cu and community_sources.cu both make.
//
// The community of (a, b) at length n holds the inner nodes of the simple a-b paths of that length.
// A node has i neighbours in it, and e others, a and b aside. With f = (1 + i)/(1 + e) for `ratio`
// and f = 1/(1 + e) for `inverse`, the sums are of f_u over the paths a-u-b (length 2), and of
// sqrt(f_u f_v) over the paths a-u-v-b (length 3). Beside those, `weighted3` costs little: the sum of
// w_u w_v for a `node_weight` w in [0, 1]. Outputs start at 0; null ones are left out.
#pragma once

#include "runtime/team.cuh"

struct Weights {
  double ratio, inverse;

  TEAM_FN void operator+=(Weights other) {
    ratio += other.ratio;
    inverse += other.inverse;
  }
};

// A node's room, 1 + i + e, is one more than its links to nodes other than a and b.
TEAM_FN Weights weights_of(i32 internal, i32 room) {
  const double inverse = 1.0 / (room - internal);
  return {(1 + internal) * inverse, inverse};
}

TEAM_FN Weights roots_of(Weights weights) { return {sqrt(weights.ratio), sqrt(weights.inverse)}; }

// Writes a total that all the lanes hold.
template <class Lanes> TEAM_FN void store(const Lanes& lanes, double* sums, i64 pair, double total) {
  if (sums && lanes.leads()) sums[pair] = total;
}
