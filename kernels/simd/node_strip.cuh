// Up to Strip::kWidth nodes of a small graph, which are looked up together in one row of its bit matrix.
// Bit i of a Bits belongs to the i-th node. A row is a whole number of blocks.
//
//   NodeStrip(nodes, count, first)   takes the first nodes of a list of `count`, and subtracts `first` from each.
//   drop(node)                       leaves a node out of all later results.
//   linked(row, blocks)              returns the nodes whose bits are set in the row.
//   append(chosen, list, size)       adds the chosen nodes to a list. It may write a whole strip past the list's end.
#pragma once

#include "simd/strip.cuh"

constexpr int kBlockWords = 32;  // AVX-512 picks from this many 32-bit words with one instruction.

#if defined(__AVX512VPOPCNTDQ__) && !GPU_TEAMS

class NodeStrip {
  __mmask16 present;
  __m512i ids, word, bit;

 public:
  TEAM_FN NodeStrip(const i32* nodes, i32 count, i32 first = 0)
      : present(_bzhi_u32(0xffff, lesser(count, 16))),
        ids(_mm512_sub_epi32(_mm512_maskz_loadu_epi32(present, nodes), _mm512_set1_epi32(first))),
        word(_mm512_srli_epi32(ids, 5)), bit(_mm512_maskz_rolv_epi32(present, _mm512_set1_epi32(1), ids)) {}

  TEAM_FN void drop(i32 node) {
    bit = _mm512_maskz_mov_epi32(_mm512_cmpneq_epi32_mask(ids, _mm512_set1_epi32(node)), bit);
  }
  TEAM_FN Strip::Bits linked(const u32* row, i32 blocks) const {
    __m512i words = pick(row);
    for (i32 block = 1; block < blocks; ++block) {
      const __mmask16 beyond = _mm512_cmpge_epi32_mask(word, _mm512_set1_epi32(block * kBlockWords));
      words = _mm512_mask_mov_epi32(words, beyond, pick(row + block * kBlockWords));
    }
    return _mm512_test_epi32_mask(words, bit);
  }
  TEAM_FN void append(Strip::Bits chosen, i32* list, i32& size) const {
    _mm512_storeu_si512(list + size, _mm512_mask_compress_epi32(ids, chosen, ids));
    size += popcount(u32(chosen));
  }

 private:
  TEAM_FN __m512i pick(const u32* block) const {
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(block), word, _mm512_loadu_si512(block + 16));
  }
};

#else

class NodeStrip {
  static constexpr i32 kAbsent = -1;
  i32 ids[Strip::kWidth];

 public:
  TEAM_FN NodeStrip(const i32* nodes, i32 count, i32 first = 0) {
    for (int i = 0; i < Strip::kWidth; ++i) ids[i] = i < count ? nodes[i] - first : kAbsent;
  }

  TEAM_FN void drop(i32 node) {
    for (int i = 0; i < Strip::kWidth; ++i) ids[i] = ids[i] == node ? kAbsent : ids[i];
  }
  TEAM_FN Strip::Bits linked(const u32* row, i32) const {
    u32 found = 0;
    for (int i = 0; i < Strip::kWidth; ++i)
      if (ids[i] != kAbsent) found |= (row[ids[i] >> 5] >> (ids[i] & 31) & 1) << i;
    return found;
  }
  TEAM_FN void append(Strip::Bits chosen, i32* list, i32& size) const {
    for (int i = 0; i < Strip::kWidth; ++i)
      if (chosen >> i & 1) list[size++] = ids[i];
  }
};

#endif
