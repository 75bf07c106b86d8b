// A few consecutive neighbours of a node, which one lane of a community kernel works on at once. Each has a
// count of internal links and a sum for each of the two CommunityFactors. Bit i of a Bits belongs to the i-th.
//
//   count_from(links)             sets the counts from an array.
//   count_bits(rows, members)     adds to each count the number of members in its own one of the bit rows.
//   add_link(linked, far)         where `linked` is set, counts one link and adds the factors of its far end.
//   write_roots(adjusted_degree, uses_external, ratio, inverse)
//                                 writes the square roots of each neighbour's own factors.
//   add_paths(strip, members, adjusted_degree, common, uses_external)
//                                 adds the members' sums in `strip`, times the roots of their own factors.
//                                 It subtracts uses_external from the adjusted degree of each common neighbour.
//   add_products(strip, ratio, inverse)
//                                 adds the sums in `strip`, times the values in two arrays.
//   total()                       returns the sum of all that add_paths and add_products have added.
#pragma once

#include "pairs/community.cuh"

#if defined(__AVX512VPOPCNTDQ__) && !GPU_TEAMS
#pragma GCC diagnostic ignored "-Wuninitialized"  // GCC 12 warns about its own intrinsics.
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
  TEAM_FN void add_link(Bits linked, CommunityFactors far) {
    links = _mm512_mask_add_epi32(links, linked, links, _mm512_set1_epi32(1));
    for (int half = 0; half < 2; ++half) {
      const __mmask8 where = _kshiftri_mask16(linked, 8 * half);
      ratio[half] = _mm512_mask_add_pd(ratio[half], where, ratio[half], _mm512_set1_pd(far.ratio));
      inverse[half] = _mm512_mask_add_pd(inverse[half], where, inverse[half], _mm512_set1_pd(far.inverse));
    }
  }
  TEAM_FN void write_roots(const i32* adjusted_degree, i32 uses_external, double* to_ratio, double* to_inverse) const {
    const Strip own = own_roots(_mm512_loadu_si512(adjusted_degree), uses_external);
    for (int half = 0; half < 2; ++half) {
      _mm512_storeu_pd(to_ratio + 8 * half, own.ratio[half]);
      _mm512_storeu_pd(to_inverse + 8 * half, own.inverse[half]);
    }
  }
  TEAM_FN void add_paths(const Strip& strip, Bits members, const i32* adjusted_degree, Bits common, i32 uses_external) {
    const __m512i whole = _mm512_loadu_si512(adjusted_degree);
    const __m512i adjusted = _mm512_mask_sub_epi32(whole, common, whole, _mm512_set1_epi32(uses_external));
    const Strip own = strip.own_roots(adjusted, uses_external);
    for (int half = 0; half < 2; ++half) {
      ratio[0] = _mm512_mask3_fmadd_pd(own.ratio[half], strip.ratio[half], ratio[0], members >> 8 * half);
      inverse[0] = _mm512_mask3_fmadd_pd(own.inverse[half], strip.inverse[half], inverse[0], members >> 8 * half);
    }
  }
  TEAM_FN void add_products(const Strip& strip, const double* by_ratio, const double* by_inverse) {
    for (int half = 0; half < 2; ++half) {
      ratio[0] = _mm512_fmadd_pd(_mm512_loadu_pd(by_ratio + 8 * half), strip.ratio[half], ratio[0]);
      inverse[0] = _mm512_fmadd_pd(_mm512_loadu_pd(by_inverse + 8 * half), strip.inverse[half], inverse[0]);
    }
  }
  TEAM_FN CommunityFactors total() const { return {_mm512_reduce_add_pd(ratio[0]), _mm512_reduce_add_pd(inverse[0])}; }

 private:
  TEAM_FN static __m512d reals(__m512i counts, int half) {
    return _mm512_cvtepi32_pd(half ? _mm512_extracti64x4_epi64(counts, 1) : _mm512_castsi512_si256(counts));
  }
  // Refines the processor's 14-bit estimate with three terms of the series of (1 - miss)^(-1/2).
  // The result is accurate to the last bit or two.
  TEAM_FN static __m512d inverse_root(__m512d x) {
    const __m512d guess = _mm512_rsqrt14_pd(x);
    const __m512d miss = _mm512_fnmadd_pd(x * guess, guess, _mm512_set1_pd(1));
    const __m512d tail = _mm512_fmadd_pd(miss, _mm512_set1_pd(5.0 / 16), _mm512_set1_pd(3.0 / 8));
    return _mm512_fmadd_pd(guess * miss, _mm512_fmadd_pd(miss, tail, _mm512_set1_pd(0.5)), guess);
  }
  TEAM_FN Strip own_roots(__m512i adjusted_degree, i32 uses_external) const {
    const __m512i below = _mm512_sub_epi32(adjusted_degree, _mm512_and_epi32(links, _mm512_set1_epi32(-uses_external)));
    const __m512i above = _mm512_add_epi32(links, _mm512_set1_epi32(uses_external));
    Strip own;
    for (int half = 0; half < 2; ++half) {
      own.inverse[half] = inverse_root(reals(below, half));
      own.ratio[half] = _mm512_sqrt_pd(reals(above, half)) * own.inverse[half];
    }
    return own;
  }
};

#else

#if GPU_TEAMS
#define EACH_OF_EIGHT
#else
#define EACH_OF_EIGHT _Pragma("GCC unroll 1")  // GCC does not vectorise a loop that it has unrolled.
#endif

// Eight sums. add_where adds a term to those whose bit is set, by multiplying it with zeros and ones.
// The CPU looks those up in a table.
template <class T> struct Eight {
  alignas(GPU_TEAMS ? 8 : 32) T at[8]{};

#if GPU_TEAMS
  TEAM_FN void add_where(u8 bits, T term) {
    for (int i = 0; i < 8; ++i) {
      const u32 bit = bits >> i & 1;
      if constexpr (sizeof(T) == 4) at[i] += bit * term;
      else at[i] = fma(double_of(u64(bit * 0x3ff00000) << 32), term, at[i]);  // Builds 1.0 or 0.0 from bits.
    }
  }
#else
  struct BitsOfBytes {
    alignas(64) T bit[256][8]{};
    constexpr BitsOfBytes() {
      for (int i = 0; i < 256 * 8; ++i) bit[i / 8][i % 8] = i / 8 >> i % 8 & 1;
    }
  };
  TEAM_FN void add_where(u8 bits, T term) {
    static constexpr BitsOfBytes kByte;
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
    struct alignas(16) BitRows { u32 at[kWidth]; };  // The alignment lets a GPU read them in two loads.
    const BitRows whole = *(const BitRows*)rows;
    for (int i = 0; i < kWidth; ++i) links.at[i] += popcount(whole.at[i] & members);
  }
  TEAM_FN void add_link(Bits linked, CommunityFactors far) {
    links.add_where(linked, 1);
    ratio.add_where(linked, far.ratio);
    inverse.add_where(linked, far.inverse);
  }
  TEAM_FN void write_roots(const i32* adjusted_degree, i32 uses_external, double* to_ratio, double* to_inverse) const {
    EACH_OF_EIGHT
    for (int i = 0; i < kWidth; ++i) {
      const CommunityFactors own = own_roots(i, adjusted_degree[i], uses_external);
      to_ratio[i] = own.ratio;
      to_inverse[i] = own.inverse;
    }
  }
  TEAM_FN void add_paths(const Strip& strip, Bits members, const i32* adjusted_degree, Bits common, i32 uses_external) {
    Eight<i32> member, less;
    member.add_where(members, 1);
    less.add_where(common, uses_external);
    EACH_OF_EIGHT
    for (int i = 0; i < kWidth; ++i) {
      if (GPU_TEAMS && !member.at[i]) continue;
      const CommunityFactors own = strip.own_roots(i, adjusted_degree[i] - less.at[i], uses_external);
      ratio.at[GPU_TEAMS ? 0 : i] += own.ratio * strip.ratio.at[i] * member.at[i];
      inverse.at[GPU_TEAMS ? 0 : i] += own.inverse * strip.inverse.at[i] * member.at[i];
    }
  }
  TEAM_FN void add_products(const Strip& strip, const double* by_ratio, const double* by_inverse) {
    for (int i = 0; i < kWidth; ++i) {
      ratio.at[GPU_TEAMS ? 0 : i] += by_ratio[i] * strip.ratio.at[i];
      inverse.at[GPU_TEAMS ? 0 : i] += by_inverse[i] * strip.inverse.at[i];
    }
  }
  TEAM_FN CommunityFactors total() const {
    CommunityFactors sum{};
    for (int i = 0; i < (GPU_TEAMS ? 1 : kWidth); ++i) sum += {ratio.at[i], inverse.at[i]};
    return sum;
  }

 private:
  TEAM_FN CommunityFactors own_roots(int i, i32 adjusted_degree, i32 uses_external) const {
    return CommunityFactors::of(links.at[i], adjusted_degree, uses_external).roots();
  }
};

#endif
