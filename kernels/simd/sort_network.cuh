// Sorts a short run of doubles, highest first, by Batcher's bitonic network on vector registers. No branch depends
// on the values, and each comparison orders eight pairs. It needs AVX-512. In other builds SORT_NETWORK is 0.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
#define SORT_NETWORK 1

constexpr i64 kNetworkLength = 1024;

// Exchanges each item with the one whose position differs in the bits of kMask.
template <int kMask> TEAM_FN __m512d swapped(__m512d pack) {
  return _mm512_maskz_permutexvar_pd(255, _mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0) ^ kMask, pack);
}

// Orders each such couple of items, the greater first.
template <int kMask> TEAM_FN __m512d ordered(__m512d pack) {
  constexpr __mmask8 kSecond = kMask & 4 ? 0xF0 : kMask & 2 ? 0xCC : 0xAA;
  const __m512d other = swapped<kMask>(pack);
  return _mm512_mask_min_pd(_mm512_maskz_max_pd(255, pack, other), kSecond, pack, other);
}

TEAM_FN __m512d sorted_pack(__m512d pack) {
  return ordered<1>(ordered<2>(ordered<7>(ordered<1>(ordered<3>(ordered<1>(pack))))));
}

// Writes up to kNetworkLength values to `sorted`. The network is one for a power of two. Every comparison puts the
// greater value first, so those with the missing values at the end can be left out.
TEAM_FN void sort_by_network(const double* values, i64 n, double* sorted) {
  __m512d packs[kNetworkLength / kPack];
  const i64 n_packs = packs_in(n);
  const auto present = [&](i64 i) { return __mmask8(_bzhi_u32(255, lesser<i64>(n - i * kPack, kPack))); };
  for (i64 i = 0; i < n_packs; ++i) {
    const __m512d pack = _mm512_mask_loadu_pd(_mm512_set1_pd(-INFINITY), present(i), values + i * kPack);
    packs[i] = sorted_pack(pack);
  }
  for (i64 run = 1; run < n_packs; run *= 2) {
    // Each second run is compared with its first one backwards, and then halves of ever shorter runs are compared.
    for (i64 j = run; j < n_packs; j = (j + 1) | run) {
      const __m512d first = packs[j ^ (2 * run - 1)], second = swapped<7>(packs[j]);
      packs[j ^ (2 * run - 1)] = _mm512_maskz_max_pd(255, first, second);
      packs[j] = swapped<7>(_mm512_maskz_min_pd(255, first, second));
    }
    for (i64 gap = run / 2; gap > 0; gap /= 2) {
      for (i64 j = gap; j < n_packs; j = (j + 1) | gap) {
        const __m512d first = packs[j - gap], second = packs[j];
        packs[j - gap] = _mm512_maskz_max_pd(255, first, second);
        packs[j] = _mm512_maskz_min_pd(255, first, second);
      }
    }
    for (i64 i = 0; i < n_packs; ++i) packs[i] = ordered<1>(ordered<2>(ordered<4>(packs[i])));
  }
  for (i64 i = 0; i < n_packs; ++i) _mm512_mask_storeu_pd(sorted + i * kPack, present(i), packs[i]);
}
#else
#define SORT_NETWORK 0
#endif
