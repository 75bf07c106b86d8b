// Looking for nodes in sorted rows, 16 entries at a time where the CPU has AVX-512.
#pragma once

#include "lib/rows.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
#include <immintrin.h>

// Moves the row's beginning to at most 16 entries before the node, and returns a mask of the entries that equal it.
// One comparison takes the place of the search's last four steps.
TEAM_FN __mmask16 find_in_window(const i32* neighbors, Row& row, i32 node) {
  i32 length = row.size();
  for (i32 half; length > 16; length -= half) {
    half = length >> 1;
    row.begin += neighbors[row.begin + half] <= node ? half : 0;
  }
  const __mmask16 inside = (1u << length) - 1;
  const __m512i window = _mm512_maskz_loadu_epi32(inside, neighbors + row.begin);
  return _mm512_mask_cmpeq_epi32_mask(inside, window, _mm512_set1_epi32(node));
}
#endif

// Returns whether a row holds a node. The row must not be empty.
TEAM_FN bool row_holds(const i32* neighbors, Row row, i32 node) {
#if !GPU_TEAMS && defined(__AVX512F__)
  return find_in_window(neighbors, row, node);
#else
  return contains(neighbors, row.begin, row.end, node);
#endif
}

// Returns the entry of a node that the row holds.
TEAM_FN i32 entry_of(const i32* neighbors, Row row, i32 node) {
#if !GPU_TEAMS && defined(__AVX512F__)
  const u32 found = find_in_window(neighbors, row, node);
  return row.begin + lowest_bit(found);
#else
  return lower_bound(neighbors, row.begin, row.end, node);
#endif
}

// Calls found(entry of the longer row) for each node that is in both rows, and returns true, if the rows are short
// enough to compare all entries with all. That avoids the mispredicted branches of a search. Otherwise it returns
// false.
template <class Found>
TEAM_FN bool compare_short_rows(const i32* of_shorter, Row shorter, const i32* of_longer, Row longer, Found found) {
#if !GPU_TEAMS && defined(__AVX512F__)
  if (shorter.size() > 16 || longer.size() > 128) return false;
  alignas(64) i32 wanted[16];
  const __mmask16 inside = (1u << shorter.size()) - 1;
  _mm512_store_si512(wanted, _mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), inside, of_shorter + shorter.begin));
  do {
    asm volatile("" : "+m"(wanted));  // Keeps them in memory, from where a broadcast is free.
    const __mmask16 present = _bzhi_u32(0xffff, longer.size());
    const __m512i block = _mm512_maskz_loadu_epi32(present, of_longer + longer.begin);
    __m512i least = _mm512_set1_epi32(-1);
    for (i32 node : wanted) least = _mm512_min_epu32(least, _mm512_xor_si512(block, _mm512_set1_epi32(node)));
    for (u32 hits = _mm512_mask_testn_epi32_mask(present, least, least); hits; hits &= hits - 1)
      found(longer.begin + lowest_bit(hits));
    longer.begin += 16;
  } while (longer.size() > 0);
  return true;
#else
  return false;
#endif
}
