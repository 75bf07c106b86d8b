// A source in a road network or a lattice has so few paths that the general search would spend its time on
// starting and leaving loops. With AVX-512 the paths fit one register and are summed there. The sums are
// exactly those of topk/path_search.cuh.
#pragma once

#include "lib/fixed_point.cuh"
#include "lib/ties.cuh"
#include "simd/pack.cuh"
#include "topk/path_step.cuh"

constexpr i32 kNeedsSearch = -3;  // It differs from every count of topk/sum_lists.cuh.

#if !GPU_TEAMS && defined(__AVX512F__)
constexpr bool kSumsFewPaths = true;

// Sets `order` to the positions of the listed items, ranked as by Shortlist::rank. Returns false where that fails.
TEAM_FN bool order_few(__m256i nodes, Pack scores, __mmask8 listed, double tolerance, __m256i& order) {
  const __m256i position = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), four = _mm256_set1_epi32(4);
  scores = _mm512_maskz_mov_pd(listed, scores);
  const Pack floors = scores * band_factor(1, tolerance);
  __m256i places = {};
#pragma GCC unroll 8
  for (int other = 0; other < kPack; ++other) {
    const __mmask8 later = _mm256_cmpgt_epi32_mask(nodes, _mm256_set1_epi32(((NodePack)nodes)[other]));
    const __mmask8 beaten = _mm512_mask_cmp_pd_mask(later, pack_of(scores[other]), floors, _CMP_GE_OQ) |
                            _mm512_cmp_pd_mask(pack_of(floors[other]), scores, _CMP_GT_OQ);
    places = _mm256_mask_add_epi32(places, beaten, places, four);
  }
  // Each rank has four bits of one word: three for the position that has it, and one to show that it is taken.
  auto bits = (NodePack)_mm256_maskz_sllv_epi32(listed, position | _mm256_set1_epi32(8), places);
  bits |= (NodePack)_mm256_permute2x128_si256((__m256i)bits, (__m256i)bits, 1);
  const u32 all = bits[0] | bits[1] | bits[2] | bits[3];
  order = _mm256_srlv_epi32(_mm256_set1_epi32(all), _mm256_slli_epi32(position, 2));
  return (all & 0x88888888) == _bzhi_u32(0x88888888, 4 * popcount(listed));
}

// Writes the source's unlinked targets that reach its threshold: the best k in order, or all if k is 0. Returns
// their number, or kNeedsSearch to leave the source to the general search. It ignores `via` and the filter.
TEAM_FN i32 sum_few_paths(const PathStep& step, SourceSearch search, i32 k, double tolerance, i32* nodes, double* out) {
  const i32 source = search.source, first = search.first;
  constexpr i32 kMostRows = 4;
  const Row own = step.graph.row(source);
  if (u32(own.size() - 1) >= kMostRows) return kNeedsSearch;
  __m256i targets = _mm256_setr_epi32(-1, -2, -3, -4, -5, -6, -7, -8);
  Pack factors = {};
  double total = 0;
  u32 count = 0;
  for (i32 i = own.begin; i < own.end; ++i) {
    const Row row = step.graph.row(step.graph.neighbors[i]);
    if (row.size() > kPack) return kNeedsSearch;
    const __mmask8 within = _bzhi_u32(255, row.size());
    const __m256i some = _mm256_maskz_loadu_epi32(within, step.graph.neighbors + row.begin);
    const __mmask8 wanted = _mm256_mask_cmpneq_epi32_mask(
        _mm256_mask_cmpge_epi32_mask(within, some, _mm256_set1_epi32(first)), some, _mm256_set1_epi32(source));
    const __mmask8 places = _bzhi_u32(255, popcount(wanted)) << count;
    const double factor = step.factor_of(step.graph.neighbors[i]);
    targets = _mm256_mask_expand_epi32(targets, places, _mm256_maskz_compress_epi32(wanted, some));
    factors = _mm512_mask_mov_pd(factors, places, pack_of(factor));
    total += factor, count += popcount(wanted);
  }
  if (count > kPack) return kNeedsSearch;

  const FixedScale scale = FixedScale::fitting(total);
  const Pack units = factors * scale.units_per_one;
  // Only the general search can judge whether terms that are rounded so coarsely will do.
  if (step.least_term * scale.units_per_one < kUnitsPerTerm &&
      _mm512_mask_cmp_pd_mask(_bzhi_u32(255, count), units, pack_of(kUnitsPerTerm), _CMP_LT_OQ))
    return kNeedsSearch;
  const __m512i terms = _mm512_maskz_cvttpd_epi64(255, units + 0.5);
  __m512i sums = terms;
  const __m256i earlier_copies = _mm256_conflict_epi32(targets);
  const u32 repeats = _mm256_test_epi32_mask(earlier_copies, earlier_copies);
  for (u32 left = repeats; left; left &= left - 1) {
    const int repeat = lowest_bit(left);
    const __mmask8 same =
        _mm256_cmpeq_epi32_mask(targets, _mm256_permutexvar_epi32(_mm256_set1_epi32(repeat), targets));
    sums =
        _mm512_mask_add_epi64(sums, same, sums, _mm512_maskz_permutexvar_epi64(255, _mm512_set1_epi64(repeat), terms));
  }
  const Pack scores = _mm512_maskz_cvtepi64_pd(255, sums);
  const double threshold = greater(search.threshold * scale.units_per_one, 1.0);
  __mmask8 listed = _mm512_mask_cmp_pd_mask(~repeats, scores, pack_of(threshold), _CMP_GE_OQ);
  for (i32 i = 0; i < kMostRows; ++i) {
    const i32 neighbor = step.graph.neighbors[lesser(own.begin + i, own.end - 1)];
    listed = _mm256_mask_cmpneq_epi32_mask(listed, targets, _mm256_set1_epi32(neighbor));
  }

  __m256i order = _mm256_maskz_compress_epi32(listed, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  if (k && !order_few(targets, scores, listed, tolerance, order)) return kNeedsSearch;
  const i32 size = lesser(popcount(listed), k ? k : kPack);
  const __mmask8 written = _bzhi_u32(255, size);
  _mm256_mask_storeu_epi32(nodes, written, _mm256_permutexvar_epi32(order, targets));
  _mm512_mask_storeu_pd(
      out, written, _mm512_maskz_permutexvar_pd(255, _mm512_maskz_cvtepi32_epi64(255, order), scores) * scale.unit());
  return size;
}
#else
constexpr bool kSumsFewPaths = false;

TEAM_FN i32 sum_few_paths(const PathStep&, SourceSearch, i32, double, i32*, double*) { return kNeedsSearch; }
#endif
