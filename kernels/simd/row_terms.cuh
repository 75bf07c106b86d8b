// The AVX-512 loops of RealSums (topk/real_sums.cuh).
#pragma once

#include "simd/pack.cuh"
#include "topk/row_terms.cuh"

constexpr i32 kCopied = 32;  // So many entries of a row are copied at once.
constexpr i32 kScanned = 32;  // A scan takes this many sums at once.

#if !GPU_TEAMS && defined(__AVX512F__)
// Copies up to kCopied entries of a row to `nodes`, and their terms to `terms`. It may write kCopied items to each.
TEAM_FN void copy_terms(const i32* row, const double* values, i32 length, RowTerms line, i32* nodes, double* terms) {
  const u32 wanted = _bzhi_u32(~0u, length);
  for (int i = 0; i < kCopied; i += 16) _mm512_storeu_si512(nodes + i, _mm512_maskz_loadu_epi32(wanted >> i, row + i));
  for (int i = 0; i < kCopied; i += kPack) {
    if (i == kCopied / 2 && length <= i) return;
    const Pack value = _mm512_maskz_loadu_pd(wanted >> i, values + i);
    _mm512_storeu_pd(terms + i, _mm512_maskz_min_pd(255, line.offset + line.slope * value, pack_of(line.cap)));
  }
}

// Returns how many of up to kCopied nodes reach `least`.
TEAM_FN i32 count_reaching(const i32* nodes, i32 length, i32 least) {
  i32 count = 0;
  for (int i = 0; i < kCopied; i += 16) {
    const __mmask16 within = _bzhi_u32(~0u, length) >> i;
    const __m512i some = _mm512_maskz_loadu_epi32(within, nodes + i);
    count += popcount(u32(_mm512_mask_cmpge_epi32_mask(within, some, _mm512_set1_epi32(least))));
  }
  return count;
}

// Lists the nodes from `first` to before `stop` whose sums reach `least`, and returns their number. Both ends are
// multiples of kScanned. With kErase it sets all those sums to 0. It may write one pack past the list's end.
template <bool kErase>
TEAM_FN i32 scan_sums(double* sums, i32 first, i32 stop, double least, i32* nodes, double* found) {
  const __m256i position = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  const auto greatest = [](Pack x, Pack y) { return x > y ? x : y; };
  i32 size = 0;
  for (i64 node = first; node < stop; node += kScanned) {
    Pack packs[kScanned / kPack];
    for (int j = 0; j < kScanned / kPack; ++j) {
      packs[j] = pack_at(sums + node + j * kPack);
      if (kErase) *(Pack*)(sums + node + j * kPack) = Pack{};
    }
    const Pack most = greatest(greatest(packs[0], packs[1]), greatest(packs[2], packs[3]));
    if (!_mm512_cmp_pd_mask(most, pack_of(least), _CMP_GE_OQ)) continue;
    for (int j = 0; j < kScanned / kPack; ++j) {
      const __mmask8 kept = _mm512_cmp_pd_mask(packs[j], pack_of(least), _CMP_GE_OQ);
      const __m256i ids = _mm256_add_epi32(position, _mm256_set1_epi32(node + j * kPack));
      _mm256_storeu_epi32(nodes + size, _mm256_maskz_compress_epi32(kept, ids));
      _mm512_storeu_pd(found + size, _mm512_maskz_compress_pd(kept, packs[j]));
      size += popcount(u32(kept));
    }
  }
  return size;
}
#else
template <bool> TEAM_FN i32 scan_sums(double*, i32, i32, double, i32*, double*) { return 0; }
TEAM_FN void copy_terms(const i32*, const double*, i32, RowTerms, i32*, double*) {}
TEAM_FN i32 count_reaching(const i32*, i32, i32) { return 0; }
#endif
