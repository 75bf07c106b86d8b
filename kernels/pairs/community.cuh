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
// The outputs must start at 0. Those that are null are not computed.
#pragma once

#include "lib/node_table.cuh"
#include "lib/rows.cuh"

struct CommunityArguments {
  Rows graph;
  const i32* higher;  // With the next, the shortened rows of higher_neighbors.cu.
  const Row* higher_rows;
  const double* node_factors;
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

  // A node's adjusted degree is 1 + i + e. Unlike i and e, it is known before the community is.
  TEAM_FN static CommunityFactors of(i32 internal, i32 adjusted_degree) {
    const double inverse = 1.0 / (adjusted_degree - internal);
    return {(1 + internal) * inverse, inverse};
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
