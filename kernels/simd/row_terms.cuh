// The AVX-512 loop of RealSums (topk/real_sums.cuh).
#pragma once

#include "simd/pack.cuh"
#include "topk/row_terms.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
// Of up to 16 entries of a row, appends the nodes from `least` to before `stop` and their terms. Without kCuts it
// takes all the nodes. It returns the new size of the two arrays, and may write 16 items past that.
template <bool kCuts> TEAM_FN i64 append_terms(const i32* row, const double* values, i32 length, RowTerms line, i32 least,
                                               i32 stop, i32* nodes, double* terms, i64 size) {
  __mmask16 wanted = _bzhi_u32(0xffff, lesser(length, 16));
  __m512i some = _mm512_maskz_loadu_epi32(wanted, row);
  if (kCuts) {
    wanted = _mm512_mask_cmplt_epu32_mask(wanted, _mm512_sub_epi32(some, _mm512_set1_epi32(least)),
                                          _mm512_set1_epi32(stop - least));
    some = _mm512_maskz_compress_epi32(wanted, some);
  }
  _mm512_storeu_si512(nodes + size, some);
  for (int half = 0; half < 16; half += 8) {
    const __mmask8 part = wanted >> half;
    const Pack value = _mm512_maskz_loadu_pd(part, values + half);
    const Pack term = _mm512_maskz_min_pd(255, line.offset + line.slope * value, pack_of(line.cap));
    _mm512_storeu_pd(terms + (kCuts ? size : size + half), kCuts ? _mm512_maskz_compress_pd(part, term) : __m512d(term));
    if (kCuts) size += popcount(u32(part));
  }
  return kCuts ? size : size + lesser(length, 16);
}
#else
template <bool> TEAM_FN i64 append_terms(const i32*, const double*, i32, RowTerms, i32, i32, i32*, double*, i64 size) {
  return size;
}
#endif
