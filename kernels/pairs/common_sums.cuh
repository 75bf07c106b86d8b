// The count of a pair's common neighbours and up to two sums of node factors over them.
#pragma once

#include "simd/row_search.cuh"

struct CommonArguments {
  Rows graph;
  const double* factors;
  i64 variant;  // The number of factors.
  const i32* a;
  const i32* b;
  i64* counts;
  double* first_sums;
  double* second_sums;
};

template <int kFactors> struct CommonSums {
  i32 count;
  double first, second;

  // `factors` has a row of zeros, and then a row per node. A miss adds the zeros, so it needs no branch.
  TEAM_FN static CommonSums of(bool common, i32 node, const double* factors) {
    const i64 row = kFactors * ((node + 1ll) & -i64(common));
    return {common, kFactors > 0 ? factors[row] : 0, kFactors > 1 ? factors[row + 1] : 0};
  }

  TEAM_FN void operator+=(const CommonSums& other) {
    count += other.count;
    if (kFactors > 0) first += other.first;
    if (kFactors > 1) second += other.second;
  }

  template <class Lanes> TEAM_FN void write(const Lanes& lanes, i64 pair, const CommonArguments& out) {
    count = lanes.sum(count);
    if (kFactors > 0) first = lanes.sum(first);
    if (kFactors > 1) second = lanes.sum(second);
    if (!lanes.leads()) return;
    out.counts[pair] = count;
    if (kFactors > 0) out.first_sums[pair] = first;
    if (kFactors > 1) out.second_sums[pair] = second;
  }
};
