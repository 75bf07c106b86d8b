// The few consecutive neighbours of a node that one lane works on at once, for community_sources.cu.
// Each has a count of internal links and two sums. Bit i of a Bits is about the i-th of them.
//
//   count_from(links)             starts the counts from an array
//   count_bits(rows, members)     adds to each count the members in its own one of `rows`
//   add_link(linked, weights)     adds one link, and the weights of its far end, where `linked`
//   weigh(room, ratio, inverse)   writes out the square roots of (1 + i)/(1 + e) and 1/(1 + e), with 1 + e = room - i
//   add_paths(strip, members, room, common)   adds the strip's sums times those weights; `common` ones have 1 less room
//   total()                       of what add_paths added
#pragma once

#include "community.cuh"

#if defined(__AVX512VPOPCNTDQ__) && !GPU_TEAMS
#pragma GCC diagnostic ignored "-Wuninitialized"  // GCC 12 finds fault with its own intrinsics
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

struct Strip {
  static constexpr int kWidth = 16;
  using Bits = u16;
  __m512i links{};
  __m512d ratio[2]{}, inverse[2]{};

  TEAM_FN void count_from(const i32* counts) { links = _mm512_loadu_si512(counts); }
  TEAM_FN void count_bits(const u32* rows, u32 members) {
    const __m512i kept = _mm512_and_epi32(_mm512_loadu_si512(rows), _mm512_set1_epi32(members));
    links = _mm512_add_epi32(links, _mm512_popcnt_epi32(kept));
  }
  TEAM_FN void add_link(Bits linked, Weights far) {
    links = _mm512_mask_add_epi32(links, linked, links, _mm512_set1_epi32(1));
    for (int half = 0; half < 2; ++half) {
      const __mmask8 where = _kshiftri_mask16(linked, 8 * half);
      ratio[half] = _mm512_mask_add_pd(ratio[half], where, ratio[half], _mm512_set1_pd(far.ratio));
      inverse[half] = _mm512_mask_add_pd(inverse[half], where, inverse[half], _mm512_set1_pd(far.inverse));
    }
  }
  TEAM_FN void weigh(const i32* room, double* to_ratio, double* to_inverse) const {
    const Strip own = weights(_mm512_loadu_si512(room));
    for (int half = 0; half < 2; ++half) {
      _mm512_storeu_pd(to_ratio + 8 * half, own.ratio[half]);
      _mm512_storeu_pd(to_inverse + 8 * half, own.inverse[half]);
    }
  }
  TEAM_FN void add_paths(const Strip& strip, Bits members, const i32* room, Bits common) {
    const __m512i whole = _mm512_loadu_si512(room);
    const Strip own = strip.weights(_mm512_mask_sub_epi32(whole, common, whole, _mm512_set1_epi32(1)));
    for (int half = 0; half < 2; ++half) {
      ratio[0] = _mm512_mask3_fmadd_pd(own.ratio[half], strip.ratio[half], ratio[0], members >> 8 * half);
      inverse[0] = _mm512_mask3_fmadd_pd(own.inverse[half], strip.inverse[half], inverse[0], members >> 8 * half);
    }
  }
  TEAM_FN Weights total() const { return {_mm512_reduce_add_pd(ratio[0]), _mm512_reduce_add_pd(inverse[0])}; }

 private:
  TEAM_FN static __m512d reals(__m512i counts, int half) {
    return _mm512_cvtepi32_pd(half ? _mm512_extracti64x4_epi64(counts, 1) : _mm512_castsi512_si256(counts));
  }
  // The processor's 14-bit estimate, then three terms of the series of (1 - miss)^(-1/2): good to the last bit or two.
  TEAM_FN static __m512d inverse_root(__m512d x) {
    const __m512d guess = _mm512_rsqrt14_pd(x);
    const __m512d miss = _mm512_fnmadd_pd(x * guess, guess, _mm512_set1_pd(1));
    const __m512d tail = _mm512_fmadd_pd(miss, _mm512_set1_pd(5.0 / 16), _mm512_set1_pd(3.0 / 8));
    return _mm512_fmadd_pd(guess * miss, _mm512_fmadd_pd(miss, tail, _mm512_set1_pd(0.5)), guess);
  }
  TEAM_FN Strip weights(__m512i room) const {
    Strip own;
    for (int half = 0; half < 2; ++half) {
      own.inverse[half] = inverse_root(reals(_mm512_sub_epi32(room, links), half));
      own.ratio[half] = _mm512_sqrt_pd(reals(links, half) + 1) * own.inverse[half];
    }
    return own;
  }
};

#else

struct Strip {
  static constexpr int kWidth = 8;
  using Bits = u8;
  i32 links[kWidth]{};
  double ratio[kWidth]{}, inverse[kWidth]{};

  TEAM_FN void count_from(const i32* counts) {
    for (int i = 0; i < kWidth; ++i) links[i] = counts[i];
  }
  TEAM_FN void count_bits(const u32* rows, u32 members) {
    for (int i = 0; i < kWidth; ++i) links[i] += popcount(rows[i] & members);
  }
  TEAM_FN void add_link(Bits linked, Weights far) {
    for (int i = 0; i < kWidth; ++i) {
      if (!(linked >> i & 1)) continue;
      links[i] += 1;
      ratio[i] += far.ratio;
      inverse[i] += far.inverse;
    }
  }
  TEAM_FN void weigh(const i32* room, double* to_ratio, double* to_inverse) const {
    for (int i = 0; i < kWidth; ++i) {
      const Weights own = weights(i, room[i]);
      to_ratio[i] = own.ratio;
      to_inverse[i] = own.inverse;
    }
  }
  TEAM_FN void add_paths(const Strip& strip, Bits members, const i32* room, Bits common) {
    for (int i = 0; i < kWidth; ++i) {
      if (!(members >> i & 1)) continue;
      const Weights own = strip.weights(i, room[i] - (common >> i & 1));
      ratio[0] += own.ratio * strip.ratio[i];
      inverse[0] += own.inverse * strip.inverse[i];
    }
  }
  TEAM_FN Weights total() const { return {ratio[0], inverse[0]}; }

 private:
  TEAM_FN Weights weights(int i, i32 room) const { return roots_of(weights_of(links[i], greater(room, links[i] + 1))); }
};

#endif
