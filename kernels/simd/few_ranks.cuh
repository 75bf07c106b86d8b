// The AVX-512 way to rank a short list. Each item gets one integer key: its rounded score, and then its node.
// Counting the greater keys takes far fewer operations than the tie rule, and nearly always agrees with it.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
template <int kPacks> TEAM_FN bool rank_packs(const i32* nodes, const double* scores, i32 size, i32 k, double tolerance,
                                              i32* best, double* best_scores, double unit) {
  using Keys = u64 __attribute__((vector_size(64)));
  // A key has 6 bits of the score's exponent, 27 of its fraction and 31 for the node. Rounding to the nearest
  // keeps the sums that come out on either side of a round number together.
  const auto rounded = [](Pack score) { return ((Keys)score - bits_of(1.0) + (1 << 24)) >> 25; };
  const u64 present = _bzhi_u64(~0ull, size);
  alignas(64) u64 keys[kPacks * kPack], places[kPacks * kPack];
  __m512i mine[kPacks], beaten_by[kPacks] = {};
  for (int pack = 0; pack < kPacks; ++pack) {
    const __mmask8 within = present >> kPack * pack;
    const auto node = (Keys)_mm512_maskz_cvtepi32_epi64(255, _mm256_maskz_loadu_epi32(within, nodes + kPack * pack));
    const Keys key = rounded(_mm512_maskz_loadu_pd(within, scores + kPack * pack)) << 31 | (0x7fffffff - node);
    _mm512_store_si512(keys + kPack * pack, mine[pack] = _mm512_maskz_mov_epi64(within, (__m512i)key));
  }
  asm("" : "+m"(keys));  // Keeps them in memory, from where a broadcast is free.
#pragma GCC unroll 8
  for (const u64 key : keys)
    for (int pack = 0; pack < kPacks; ++pack) {
      const __mmask8 beaten = _mm512_cmplt_epu64_mask(mine[pack], _mm512_set1_epi64(key));
      beaten_by[pack] = _mm512_mask_add_epi64(beaten_by[pack], beaten, beaten_by[pack], _mm512_set1_epi64(1));
    }
  for (int pack = 0; pack < kPacks; ++pack) _mm512_store_si512(places + kPack * pack, beaten_by[pack]);
  asm("" : "+m"(places));

  // The absent items all come to the place after the last.
  i32 ranked_nodes[(kPacks + 1) * kPack];
  double ranked[(kPacks + 1) * kPack];
#pragma GCC unroll 8
  for (int i = 0; i < kPacks * kPack; ++i) {
    ranked_nodes[places[i]] = ~keys[i] & 0x7fffffff;
    ranked[places[i]] = scores[i];
  }

  // The order is the tie rule's if successive scores are all but equal where they round alike, and else far apart.
  u32 doubtful = 0;
  const u64 listed = _bzhi_u64(present, lesser(k, size));
  for (int pack = 0; pack < kPacks; ++pack) {
    const i32 i = kPack * pack;
    const Pack score = pack_at(ranked + i), gap = _mm512_abs_pd(score - pack_at(ranked + i + 1));
    const __mmask8 has_next = present >> (i + 1);
    const __mmask8 alike = _mm512_cmpeq_epi64_mask((__m512i)rounded(score), (__m512i)rounded(pack_at(ranked + i + 1)));
    doubtful |= _mm512_mask_cmp_pd_mask(has_next & alike, gap, score * (tolerance / 64), _CMP_GT_OQ) |
                _mm512_mask_cmp_pd_mask(has_next & ~alike, gap, score * (tolerance * 4), _CMP_LE_OQ);
    _mm256_mask_storeu_epi32(best + i, listed >> i, _mm256_loadu_epi32(ranked_nodes + i));
    _mm512_mask_storeu_pd(best_scores + i, listed >> i, score * unit);
  }
  return !doubtful;
}

// Does what Shortlist::rank does, or returns false if the list is too long or its order is in doubt. The scores
// must be from 1 to 2^63, and be readable for one pack past their end, or else for two packs in all.
__attribute__((noinline)) inline bool rank_few(const i32* nodes, const double* scores, i32 size, i32 k,
                                               double tolerance, i32* best, double* best_scores, double unit) {
  if (size <= 2 * kPack) return rank_packs<2>(nodes, scores, size, k, tolerance, best, best_scores, unit);
  if (size <= 3 * kPack) return rank_packs<3>(nodes, scores, size, k, tolerance, best, best_scores, unit);
  return size <= 4 * kPack && rank_packs<4>(nodes, scores, size, k, tolerance, best, best_scores, unit);
}
#else
TEAM_FN bool rank_few(const i32*, const double*, i32, i32, double, i32*, double*, double) { return false; }
#endif
