// A Pack is the scores that one lane handles at once: one on a GPU, and a vector register of them on the CPU.
// Arithmetic, comparisons and ?: work on either, so loops over packs are written once.
#pragma once

#include "runtime/team.cuh"

#if !GPU_TEAMS
#if defined(__AVX512F__)
#include <immintrin.h>
constexpr int kPack = 8;
#elif defined(__AVX2__)
constexpr int kPack = 4;
#else
constexpr int kPack = 2;
#endif
using Pack = double __attribute__((vector_size(8 * kPack), aligned(8)));
using NodePack = i32 __attribute__((vector_size(4 * kPack), aligned(4)));

TEAM_FN Pack pack_at(const i32* nodes) { return __builtin_convertvector(*(const NodePack*)nodes, Pack); }
TEAM_FN double item(Pack pack, int position) { return pack[position]; }
#else
constexpr int kPack = 1;
using Pack = double;

TEAM_FN Pack pack_at(const i32* nodes) { return *nodes; }
TEAM_FN double item(Pack pack, int) { return pack; }
#endif

TEAM_FN Pack pack_at(const double* scores) { return *(const Pack*)scores; }
TEAM_FN Pack pack_of(double score) { return score - Pack{}; }
TEAM_FN Pack pack_positions() {
  constexpr double positions[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return pack_at(positions);
}
TEAM_FN i32 packs_in(i32 items) { return u32(items + kPack - 1) / kPack; }

#if !GPU_TEAMS && defined(__AVX512F__)
// Reduces a pack to one value. `combine` works on two packs, item by item.
template <class Combine> TEAM_FN double fold(Pack pack, Combine combine) {
  pack = combine(pack, _mm512_maskz_shuffle_f64x2(255, pack, pack, 0x4E));
  pack = combine(pack, _mm512_maskz_shuffle_f64x2(255, pack, pack, 0xB1));
  return combine(pack, _mm512_maskz_permute_pd(255, pack, 1))[0];
}

// Writes value(j) to to[j], for each j below both `count` and kPack. It may call value(j) for all of the pack.
template <class T, class Value> TEAM_FN void fill_pack(T* to, i32 count, Value value) {
  T values[kPack];
  for (int j = 0; j < kPack; ++j) values[j] = value(j);
  const __mmask8 wanted = _bzhi_u32(255, lesser(count, kPack));
  if constexpr (sizeof(T) == 4) _mm256_mask_storeu_epi32(to, wanted, _mm256_loadu_epi32(values));
  else _mm512_mask_storeu_epi64(to, wanted, _mm512_loadu_epi64(values));
}

// Copies to position `at` those of the `count` items at `from` whose mark is above 0. Returns their number.
TEAM_FN i32 append_marked(const Team&, i32* nodes, double* scores, i32 at, i32 from, i32 count, Pack marks) {
  const __mmask8 marked = _mm512_mask_cmp_pd_mask(_bzhi_u32(255, count), marks, Pack{}, _CMP_GT_OQ);
  *(NodePack*)(nodes + at) = (NodePack)_mm256_maskz_compress_epi32(marked, (__m256i) * (NodePack*)(nodes + from));
  *(Pack*)(scores + at) = _mm512_maskz_compress_pd(marked, pack_at(scores + from));
  return popcount(marked);
}
#else
template <class Combine> TEAM_FN double fold(Pack pack, Combine combine) {
  Pack all = pack;
  for (int i = 1; i < kPack; ++i) all = combine(all, pack_of(item(pack, i)));
  return item(all, 0);
}

template <class T, class Value> TEAM_FN void fill_pack(T* to, i32 count, Value value) {
  for (int j = 0; j < lesser(count, kPack); ++j) to[j] = value(j);
}

TEAM_FN i32 append_marked(const Team& team, i32* nodes, double* scores, i32 at, i32 from, i32 count, Pack marks) {
  i32 appended = 0;
  for (int i = 0; i < kPack; ++i) {
    const bool marked = (i < count) & (item(marks, i) > 0);
    const i32 node = nodes[from + i];
    const double score = scores[from + i];
    team.sync();
    i32 total;
    const i32 place = at + appended + team.scan(i32(marked), total);
    if (marked || !GPU_TEAMS) nodes[place] = node, scores[place] = score;  // The CPU avoids a branch.
    appended += total;
  }
  return appended;
}
#endif
