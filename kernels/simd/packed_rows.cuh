// A compact form of a row whose neighbours have nearby ids. The high half of each word is a node id that is a
// multiple of 32, and the low half is a mask of the 32 nodes from there on. With AVX-512, a word is one masked
// operation on 32 counts of 16 bits. The counts must stay below 2^15.
#pragma once

#include "lib/rows.cuh"

#if !GPU_TEAMS && defined(__AVX512BW__)
#define PACKED_ROWS 1
#include <immintrin.h>

struct PackedRow {
  const u64* words;
  i64 n_words;

  TEAM_FN void add_one(u16* by_node) const {
    for (i64 i = 0; i < n_words; ++i) {
      u16* counts = by_node + (words[i] >> 32);
      const __m512i old = _mm512_loadu_si512(counts);  // The tally has 32 spare counts on either side.
      _mm512_storeu_si512(counts, _mm512_mask_add_epi16(old, u32(words[i]), old, _mm512_set1_epi16(1)));
    }
  }

  TEAM_FN i64 sum(const u16* by_node) const {
    i64 total = 0;
    for (i64 first = 0; first < n_words; first += 1024) {  // Each part then fits in 32 bits.
      __m512i part = _mm512_setzero_si512();
      for (i64 i = first; i < lesser(first + 1024, n_words); ++i) {
        const __m512i counts = _mm512_maskz_loadu_epi16(u32(words[i]), by_node + (words[i] >> 32));
        part = _mm512_add_epi32(part, _mm512_madd_epi16(counts, _mm512_set1_epi16(1)));
      }
      total += _mm512_reduce_add_epi32(part);
    }
    return total;
  }
};
#else
#define PACKED_ROWS 0
#endif
