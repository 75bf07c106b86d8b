// The count of a pair's common neighbours and up to two sums of node weights over them.
#pragma once

#include "rows.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
#include <immintrin.h>
#endif

// Whether a sorted row, not empty, holds a node.
TEAM_FN bool row_holds(const i32* neighbors, Row row, i32 node) {
#if !GPU_TEAMS && defined(__AVX512F__)
  // One comparison takes the place of the search's last four steps.
  i32 length = row.size();
  for (i32 half; length > 16; length -= half) {
    half = length >> 1;
    row.begin += neighbors[row.begin + half] <= node ? half : 0;
  }
  const __mmask16 inside = (1u << length) - 1;
  const __m512i window = _mm512_maskz_loadu_epi32(inside, neighbors + row.begin);
  return _mm512_mask_cmpeq_epi32_mask(inside, window, _mm512_set1_epi32(node));
#else
  return contains(neighbors, row.begin, row.end, node);
#endif
}

template <int kWeights> struct CommonSums {
  i32 count;
  double first, second;

  // `weights` has a row of zeros, then a row per node: a miss adds the zeros, and needs no branch.
  TEAM_FN static CommonSums of(bool common, i32 node, const double* weights) {
    const i64 row = kWeights * ((node + 1ll) & -i64(common));
    return {common, kWeights > 0 ? weights[row] : 0, kWeights > 1 ? weights[row + 1] : 0};
  }

  TEAM_FN void operator+=(const CommonSums& other) {
    count += other.count;
    if (kWeights > 0) first += other.first;
    if (kWeights > 1) second += other.second;
  }

  template <class Lanes>
  TEAM_FN void write(const Lanes& lanes, i64 pair, i64* counts, double* first_sums, double* second_sums) {
    count = lanes.sum(count);
    if (kWeights > 0) first = lanes.sum(first);
    if (kWeights > 1) second = lanes.sum(second);
    if (!lanes.leads()) return;
    counts[pair] = count;
    if (kWeights > 0) first_sums[pair] = first;
    if (kWeights > 1) second_sums[pair] = second;
  }
};
