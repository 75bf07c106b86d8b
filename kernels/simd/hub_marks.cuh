// The AVX-512 way to look up targets in the rows of hubs, by the marks that topk/hubs.cuh describes.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
constexpr bool kVectorMarks = true;

// Calls add(target, sum) for each target, with the sum of the terms of those of 16 hubs that are linked to it.
// A target's marks must fit one register, from which one shuffle picks the words of all 16. `hubs` and `terms`
// are aligned to 64 bytes.
template <class Add> TEAM_FN void add_marked_terms(const i32* hubs, const i64* terms, const u32* marks, i32 words,
                                                   const i32* targets, i32 n_targets, Add add) {
  const __m512i numbers = _mm512_load_si512(hubs), word = _mm512_maskz_srli_epi32(-1, numbers, 5);
  const __m512i bit = _mm512_maskz_rolv_epi32(-1, _mm512_set1_epi32(1), numbers);
  const __mmask16 within = _bzhi_u32(0xffff, words);
  for (i32 i = 0; i < n_targets; ++i) {
    const __m512i own = _mm512_maskz_loadu_epi32(within, marks + i64(targets[i]) * words);
    const __m512i picked = _mm512_maskz_permutexvar_epi32(-1, word, own);
    const __mmask16 linked = _mm512_test_epi32_mask(picked, bit);
    auto sums = _mm512_maskz_load_epi64(linked, terms) + _mm512_maskz_load_epi64(linked >> 8, terms + 8);
    sums += _mm512_maskz_shuffle_i64x2(255, sums, sums, 0x4E);
    sums += _mm512_maskz_shuffle_i64x2(255, sums, sums, 0xB1);
    add(targets[i], sums[0] + sums[1]);
  }
}
#else
constexpr bool kVectorMarks = false;

template <class Add> TEAM_FN void add_marked_terms(const i32*, const i64*, const u32*, i32, const i32*, i32, Add) {}
#endif
