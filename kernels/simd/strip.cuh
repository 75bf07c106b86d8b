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

#include "pairs/community.cuh"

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

#if GPU_TEAMS
#define EACH_OF_EIGHT
#else
#define EACH_OF_EIGHT _Pragma("GCC unroll 1")  // a loop that GCC has unrolled, it no longer vectorises
#endif

// Adds to those of eight sums whose bit is set, by multiplying with zeros and ones. The CPU looks them up.
template <class T> struct Eight {
  alignas(GPU_TEAMS ? 8 : 32) T at[8]{};

#if GPU_TEAMS
  TEAM_FN void add_where(u8 bits, T term) {
    for (int i = 0; i < 8; ++i) {
      const u32 bit = bits >> i & 1;
      if constexpr (sizeof(T) == 4) at[i] += bit * term;
      else at[i] = fma(double_of(u64(bit * 0x3ff00000) << 32), term, at[i]);  // 1.0 or 0.0, with no conversion
    }
  }
#else
  struct Spelled {
    alignas(64) T bit[256][8]{};
    constexpr Spelled() {
      for (int i = 0; i < 256 * 8; ++i) bit[i / 8][i % 8] = i / 8 >> i % 8 & 1;
    }
  };
  TEAM_FN void add_where(u8 bits, T term) {
    static constexpr Spelled kByte;
#ifdef __AVX2__
    typedef T Vector __attribute__((vector_size(32)));
#else
    typedef T Vector __attribute__((vector_size(16)));
#endif
    for (u32 i = 0; i < sizeof(at) / sizeof(Vector); ++i)
      ((Vector*)at)[i] += ((const Vector*)kByte.bit[bits])[i] * term;
  }
#endif
};

struct Strip {
  static constexpr int kWidth = 8;
  using Bits = u8;
  Eight<i32> links;
  Eight<double> ratio, inverse;

  TEAM_FN void count_from(const i32* counts) {
    for (int i = 0; i < kWidth; ++i) links.at[i] = counts[i];
  }
  TEAM_FN void count_bits(const u32* rows, u32 members) {
    struct alignas(16) Rows { u32 at[kWidth]; };  // so that a GPU reads them in two loads
    const Rows whole = *(const Rows*)rows;
    for (int i = 0; i < kWidth; ++i) links.at[i] += popcount(whole.at[i] & members);
  }
  TEAM_FN void add_link(Bits linked, Weights far) {
    links.add_where(linked, 1);
    ratio.add_where(linked, far.ratio);
    inverse.add_where(linked, far.inverse);
  }
  TEAM_FN void weigh(const i32* room, double* to_ratio, double* to_inverse) const {
    EACH_OF_EIGHT
    for (int i = 0; i < kWidth; ++i) {
      const Weights own = weights(i, room[i]);
      to_ratio[i] = own.ratio;
      to_inverse[i] = own.inverse;
    }
  }
  TEAM_FN void add_paths(const Strip& strip, Bits members, const i32* room, Bits common) {
    Eight<i32> member, less;
    member.add_where(members, 1);
    less.add_where(common, 1);
    EACH_OF_EIGHT
    for (int i = 0; i < kWidth; ++i) {
      if (GPU_TEAMS && !member.at[i]) continue;
      const Weights own = strip.weights(i, room[i] - less.at[i]);
      ratio.at[GPU_TEAMS ? 0 : i] += own.ratio * strip.ratio.at[i] * member.at[i];
      inverse.at[GPU_TEAMS ? 0 : i] += own.inverse * strip.inverse.at[i] * member.at[i];
    }
  }
  TEAM_FN Weights total() const {
    Weights sum{};
    for (int i = 0; i < (GPU_TEAMS ? 1 : kWidth); ++i) sum += {ratio.at[i], inverse.at[i]};
    return sum;
  }

 private:
  // Finite even for what is not in the community.
  TEAM_FN Weights weights(int i, i32 room) const {
    return roots_of(weights_of(links.at[i], greater(room, links.at[i] + 1)));
  }
};

#endif
