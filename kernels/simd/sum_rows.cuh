// The AVX-512 loops of the CPU's SumTable (topk/dense_sums.cuh). Each may write 16 items past what it reports.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
constexpr bool kVectorSums = true;

// Appends the row's nodes from `least` on to `nodes`, and `term` for each to `terms`. Returns their new size.
// A row of up to 32 nodes takes no branch.
TEAM_FN i64 append_row(const i32* row, i32 length, i32 least, i64 term, i32* nodes, i64* terms, i64 size) {
  i32 done = 0;
  do {
    const u32 within = _bzhi_u32(~0u, lesser(length - done, 32));
    for (int half = 0; half < 32; half += 16) {
      const __m512i some = _mm512_maskz_loadu_epi32(within >> half, row + done + half);
      const __mmask16 wanted = _mm512_mask_cmpge_epi32_mask(within >> half, some, _mm512_set1_epi32(least));
      _mm512_storeu_si512(nodes + size, _mm512_maskz_compress_epi32(wanted, some));
      for (int j = 0; j < 16; ++j) terms[size + j] = term;
      size += popcount(wanted);
    }
  } while ((done += 32) < length);
  return size;
}

// Appends to `nodes` those whose sums are above `limit`, and returns its new size. It scans the aligned blocks
// of 16 that cover the nodes from `first` to before `stop`.
TEAM_FN i64 append_nodes_above(const u64* sums, i32 first, i32 stop, u64 limit, i32* nodes, i64 size) {
  const __m512i limits = _mm512_set1_epi64(limit);
  auto block = _mm512_add_epi32(_mm512_set1_epi32(first & -16),
                                _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  for (i64 i = first & -16; i < stop; i += 16, block = _mm512_add_epi32(block, _mm512_set1_epi32(16))) {
    const __mmask16 above = _mm512_kunpackb(_mm512_cmpgt_epu64_mask(_mm512_load_si512(sums + i + 8), limits),
                                            _mm512_cmpgt_epu64_mask(_mm512_load_si512(sums + i), limits));
    _mm512_storeu_si512(nodes + size, _mm512_maskz_compress_epi32(above, block));
    size += popcount(above);
  }
  return size;
}
#else
constexpr bool kVectorSums = false;

TEAM_FN i64 append_row(const i32*, i32, i32, i64, i32*, i64*, i64 size) { return size; }
TEAM_FN i64 append_nodes_above(const u64*, i32, i32, u64, i32*, i64 size) { return size; }
#endif
