// The count of a pair's common neighbours and up to two sums of node weights over them.
#pragma once

#include "lib/rows.cuh"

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

// If both rows are short enough to compare all entries with all, without a branch that depends on their
// lengths, calls found(node) for each common one and returns true.
template <class Found> TEAM_FN bool compare_short_rows(const i32* neighbors, Row shorter, Row longer, Found found) {
#if !GPU_TEAMS && defined(__AVX512F__)
  if (shorter.size() > 16 || longer.size() > 128) return false;
  alignas(64) i32 wanted[16];
  const __mmask16 inside = (1u << shorter.size()) - 1;
  _mm512_store_si512(wanted, _mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), inside, neighbors + shorter.begin));
  asm("" : "+m"(wanted));  // broadcasts from memory are free, and from a register are not
  do {
    const __mmask16 present = _bzhi_u32(0xffff, longer.size());
    const __m512i block = _mm512_maskz_loadu_epi32(present, neighbors + longer.begin);
    __m512i least = _mm512_set1_epi32(-1);
    for (i32 node : wanted) least = _mm512_min_epu32(least, _mm512_xor_si512(block, _mm512_set1_epi32(node)));
    for (u32 hits = _mm512_mask_testn_epi32_mask(present, least, least); hits; hits &= hits - 1)
      found(neighbors[longer.begin + lowest_bit(hits)]);
    longer.begin += 16;
  } while (longer.size() > 0);
  return true;
#else
  return false;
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
