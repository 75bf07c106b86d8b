// The AVX-512 loops of the CPU's SumTable (topk/dense_sums.cuh). Each may write 32 items past what it reports.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
constexpr bool kVectorSums = true;

// Appends the row's nodes from `least` to before `stop` to `nodes`, and `label` for each to `labels`. Returns
// their new size. Without kCuts it takes all the nodes. A row of up to 32 nodes takes no branch.
template <bool kCuts>
TEAM_FN i64 append_row(const i32* row, i32 length, i32 least, i32 stop, u16 label, i32* nodes, u16* labels, i64 size) {
  i32 done = 0;
  do {
    const u32 within = _bzhi_u32(~0u, lesser(length - done, 32));
    _mm512_storeu_si512(labels + size, _mm512_set1_epi16(label));
    for (int half = 0; half < 32; half += 16) {
      __mmask16 wanted = within >> half;
      __m512i some = _mm512_maskz_loadu_epi32(wanted, row + done + half);
      if (kCuts) {
        wanted = _mm512_mask_cmplt_epu32_mask(wanted, _mm512_sub_epi32(some, _mm512_set1_epi32(least)),
                                              _mm512_set1_epi32(stop - least));
        some = _mm512_maskz_compress_epi32(wanted, some);
      }
      _mm512_storeu_si512(nodes + size, some);
      size += popcount(wanted);
    }
  } while ((done += 32) < length);
  return size;
}

// Subtracts terms[i] from the sums of the nodes in rows[i]. A row is a bit for each node, in `strips` strips of
// 128. One strip's sums stay in registers for all the rows.
TEAM_FN void subtract_bit_rows(u64* sums, i32 strips, const u8* const* rows, const i64* terms, i32 n_rows) {
  for (i32 strip = 0; strip < strips; ++strip, sums += 128) {
    __m512i held[16];
    for (int j = 0; j < 16; ++j) held[j] = _mm512_load_si512(sums + 8 * j);
    for (i32 i = 0; i < n_rows; ++i) {
      const __m512i term = _mm512_set1_epi64(terms[i]);
#pragma GCC unroll 16
      for (int j = 0; j < 16; ++j)
        held[j] = _mm512_mask_sub_epi64(held[j], _load_mask8((__mmask8*)rows[i] + 16 * strip + j), held[j], term);
    }
    for (int j = 0; j < 16; ++j) _mm512_store_si512(sums + 8 * j, held[j]);
  }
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

template <bool> TEAM_FN i64 append_row(const i32*, i32, i32, i32, u16, i32*, u16*, i64 size) { return size; }
TEAM_FN void subtract_bit_rows(u64*, i32, const u8* const*, const i64*, i32) {}
TEAM_FN i64 append_nodes_above(const u64*, i32, i32, u64, i32*, i64 size) { return size; }
#endif
