// The AVX-512 way to rank a short list. Each item gets one integer key: its rounded score, and then its node.
// Ordering the keys takes far fewer operations than the tie rule, and nearly always agrees with it.
#pragma once

#include "simd/sort_network.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
using Keys = u64 __attribute__((vector_size(64)));

// Returns 6 bits of each score's exponent and 23 of its fraction. Rounding to the nearest keeps the sums that
// come out on either side of a round number together. The offset makes every key the bits of a normal double.
// With kAnySize it returns all 11 bits of the exponent and 18 of the fraction, which need no offset.
template <bool kAnySize> TEAM_FN Keys rounded(Pack scores) {
  if (kAnySize) return ((Keys)scores + (1ull << 33)) >> 34;
  constexpr u64 offset = 1ull << 47, half = 1 << 28;
  return ((Keys)scores - (bits_of(1.0) - offset - half)) >> 29;
}

// A key is the rounded score, then 31 bits for the node, and then 3 bits that are left free.
template <bool kAnySize = false> TEAM_FN Keys keys_of(__m256i nodes, Pack scores) {
  return rounded<kAnySize>(scores) << 34 | (0x7fffffff - (Keys)_mm512_maskz_cvtepi32_epi64(255, nodes)) << 3;
}

// The keys' order is the tie rule's if successive scores are all but equal where they round alike, and else far
// apart. Returns the places, of those that have a next score, where that is not so.
template <bool kAnySize = false>
TEAM_FN __mmask8 in_doubt(Pack scores, Pack next, __mmask8 has_next, double tolerance) {
  const Pack gap = _mm512_abs_pd(scores - next);
  const __mmask8 alike = _mm512_cmpeq_epi64_mask((__m512i)rounded<kAnySize>(scores), (__m512i)rounded<kAnySize>(next));
  return has_next & ((alike & _mm512_cmp_pd_mask(gap, scores * (tolerance / 64), _CMP_GT_OQ)) |
                     (~alike & _mm512_cmp_pd_mask(gap, scores * (tolerance * 4), _CMP_LE_OQ)));
}

// Does what rank_few does for the `present` items of one register, without going through memory.
template <bool kAnySize = false>
TEAM_FN bool rank_pack(__m256i nodes, Pack scores, __mmask8 present, i32 k, double tolerance, i32* best,
                       double* best_scores, double unit) {
  const Keys position = {0, 1, 2, 3, 4, 5, 6, 7};
  const __m512i unsorted = _mm512_maskz_or_epi64(present, (__m512i)keys_of<kAnySize>(nodes, scores), (__m512i)position);
  const auto keys = (__m512i)sorted_pack((__m512d)unsorted);
  const Pack ranked = _mm512_maskz_permutexvar_pd(255, keys, scores);
  const u32 filled = _bzhi_u32(255, popcount(present));
  const __mmask8 listed = _bzhi_u32(filled, lesser(k, kPack));
  _mm256_mask_storeu_epi32(best, listed, _mm256_permutexvar_epi32(_mm512_maskz_cvtepi64_epi32(255, keys), nodes));
  _mm512_mask_storeu_pd(best_scores, listed, ranked * unit);
  const Pack next = _mm512_maskz_permutexvar_pd(255, (__m512i)(position + 1), ranked);
  return !in_doubt<kAnySize>(ranked, next, filled >> 1, tolerance);
}

template <int kPacks, bool kAnySize>
TEAM_FN bool rank_packs(const i32* nodes, const double* scores, i32 size, i32 k, double tolerance, i32* best,
                        double* best_scores, double unit) {
  const u64 present = _bzhi_u64(~0ull, size);
  alignas(64) u64 keys[kPacks * kPack], places[kPacks * kPack];
  __m512i mine[kPacks], beaten_by[kPacks] = {};
  for (int pack = 0; pack < kPacks; ++pack) {
    const __mmask8 within = present >> kPack * pack;
    const Keys key = keys_of<kAnySize>(_mm256_maskz_loadu_epi32(within, nodes + kPack * pack),
                                       _mm512_maskz_loadu_pd(within, scores + kPack * pack));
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
    ranked_nodes[places[i]] = ~keys[i] >> 3 & 0x7fffffff;
    ranked[places[i]] = scores[i];
  }

  u32 doubtful = 0;
  const u64 listed = _bzhi_u64(present, lesser(k, size));
  for (int pack = 0; pack < kPacks; ++pack) {
    const i32 i = kPack * pack;
    const Pack score = pack_at(ranked + i);
    doubtful |= in_doubt<kAnySize>(score, pack_at(ranked + i + 1), present >> (i + 1), tolerance);
    _mm256_mask_storeu_epi32(best + i, listed >> i, _mm256_loadu_epi32(ranked_nodes + i));
    _mm512_mask_storeu_pd(best_scores + i, listed >> i, score * unit);
  }
  return !doubtful;
}

// Does what Shortlist::rank does, or returns false if the list is too long or its order is in doubt. The scores
// must be positive, and without kAnySize from 1 to 2^63. They must be readable for one pack past their end, or else
// for two packs in all.
template <bool kAnySize = false>
__attribute__((noinline)) inline bool rank_few(const i32* nodes, const double* scores, i32 size, i32 k,
                                               double tolerance, i32* best, double* best_scores, double unit) {
  if (kAnySize && size <= kPack)
    return rank_pack<true>(_mm256_loadu_epi32(nodes), pack_at(scores), _bzhi_u32(255, size), k, tolerance, best,
                           best_scores, unit);
  if (size <= 2 * kPack) return rank_packs<2, kAnySize>(nodes, scores, size, k, tolerance, best, best_scores, unit);
  if (size <= 3 * kPack) return rank_packs<3, kAnySize>(nodes, scores, size, k, tolerance, best, best_scores, unit);
  return size <= 4 * kPack && rank_packs<4, kAnySize>(nodes, scores, size, k, tolerance, best, best_scores, unit);
}
#else
template <bool = false> TEAM_FN bool rank_few(const i32*, const double*, i32, i32, double, i32*, double*, double) {
  return false;
}
#endif
