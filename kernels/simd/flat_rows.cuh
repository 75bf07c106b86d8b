// Copies short rows end to end, so that one loop can read them all. A CPU mispredicts the end of nearly every
// short row, which costs more than its entries do. One vector copy per row has no such branch.
// It needs AVX-512. In other builds, pays() is always false.
#pragma once

#include "lib/rows.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
#include <immintrin.h>

struct FlatRows {
  static constexpr int kMost = 4096, kStep = 32;
  i32 entries[kMost + kStep];
  u16 owners[kMost + kStep];  // With kOwners, the position of each entry's row among the rows.
  i64 size;

  TEAM_FN static bool pays(i64 n_rows, i64 n_entries) { return n_entries <= lesser<i64>(kMost, 2 * kStep * n_rows); }

  template <bool kOwners = false> TEAM_FN void copy(const i32* neighbors, const Row* rows, i64 n_rows) {
    i32* to = entries;
    for (const Row* row = rows; row < rows + n_rows; to += row++->size()) {
      int done = 0;
      do {
        const u32 wanted = _bzhi_u32(~0u, lesser(row->size() - done, kStep));
        _mm512_storeu_si512(to + done, _mm512_maskz_loadu_epi32(wanted, neighbors + row->begin + done));
        _mm512_storeu_si512(to + done + 16, _mm512_maskz_loadu_epi32(wanted >> 16, neighbors + row->begin + done + 16));
        if (kOwners) _mm512_storeu_si512(owners + (to - entries) + done, _mm512_set1_epi16(row - rows));
      } while ((done += kStep) < row->size());
    }
    size = to - entries;
  }
};
#else
struct FlatRows {
  static constexpr int kMost = 1;
  i32 entries[kMost];
  u16 owners[kMost];
  i64 size;

  TEAM_FN static constexpr bool pays(i64, i64) { return false; }
  template <bool kOwners = false> TEAM_FN void copy(const i32*, const Row*, i64) {}
};
#endif
