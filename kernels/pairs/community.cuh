// The sums over local communities, which community_pairs.cu, community_sources.cu and community_matrix.cu compute.
//
// The community of (a, b) at length n holds the inner nodes of the simple a-b paths of that length. A node has
// i internal links, to other nodes of the community, and e external links, to any other node but a and b.
// Its factor f is (1 + i)/(1 + e) in the `ratio` sums and 1/(1 + e) in the `inverse` sums.
//
//   ratio2, inverse2   the sum of f_u over the paths a-u-b
//   ratio3, inverse3   the sum of sqrt(f_u f_v) over the paths a-u-v-b
//   factored3          the sum of w_u w_v over the same paths, for given node factors w in [0, 1]
//
// Those are the sums if `uses_external` is 1. If it is 0, f is i/k in the `ratio` sums, with k the node's degree.
// Then inverse2 is the sum of i, and inverse3 is not used.
//
// The outputs must start at 0. Those that are null are not computed.
#pragma once

#include "lib/node_table.cuh"
#include "lib/rows.cuh"

struct CommunityArguments {
  Rows graph;
  const i32* higher;  // With the next, the shortened rows of higher_neighbors.cu.
  const Row* higher_rows;
  const double* node_factors;
  i64 uses_external;
  double* ratio2;
  double* inverse2;
  double* ratio3;
  double* inverse3;
  double* factored3;
  Scratch<u64> table_memory;
  OnChip<u32> table_filter;
};

struct CommunityFactors {
  double ratio, inverse;

  // A node's adjusted degree is 1 + i + e, or without `uses_external` just k. Unlike i and e, it is known before the
  // community is. The result is finite even for a node that is not in the community.
  TEAM_FN static CommunityFactors of(i32 internal, i32 adjusted_degree, i32 uses_external) {
    const double inverse = 1.0 / greater(adjusted_degree - (internal & -uses_external), 1);
    return {greater(uses_external + internal, 0) * inverse, inverse};
  }
  TEAM_FN static CommunityFactors of_common(i32 internal, i32 degree, i32 uses_external) {
    const CommunityFactors factors = of(internal, degree - uses_external, uses_external);
    return {factors.ratio, uses_external ? factors.inverse : internal};
  }
  TEAM_FN CommunityFactors roots() const { return {sqrt(ratio), sqrt(inverse)}; }
  TEAM_FN void operator+=(CommunityFactors other) {
    ratio += other.ratio;
    inverse += other.inverse;
  }
};

// Writes a total that all the lanes hold, unless that output is null.
template <class Lanes> TEAM_FN void store(const Lanes& lanes, double* sums, i64 pair, double total) {
  if (sums && lanes.leads()) sums[pair] = total;
}
