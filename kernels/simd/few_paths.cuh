// A source in a road network or a lattice has so few paths that the general search would spend its time on
// starting and leaving loops. With AVX-512 the paths fit one register and are summed there. The sums are
// exactly those of topk/path_search.cuh.
#pragma once

#include "lib/fixed_point.cuh"
#include "lib/ties.cuh"
#include "simd/few_ranks.cuh"
#include "topk/path_step.cuh"

constexpr i32 kNeedsSearch = -3;  // It differs from every count of topk/sum_lists.cuh.
constexpr i32 kFewTargets = 16;  // The most paths, and so the most targets, that fit a register.

#if !GPU_TEAMS && defined(__AVX512F__)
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
// their number, or kNeedsSearch to leave the source to the general search. It ignores `via`, and the filter's
// roles and `neighbors`.
TEAM_FN i32 sum_few_paths(const PathStep& step, SourceSearch search, i32 k, double tolerance, i32* nodes, double* out) {
  const i32 source = search.source, first = search.first;
  const Row own = step.graph.row(source);
  if (u32(own.size() - 1) >= kPack) return kNeedsSearch;
  const __m512i position = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  __m512i found = ~position, row_of_path = {};
  Pack factors = {};
  double total = 0;
  u32 count = 0;
  for (i32 i = 0; i < own.size(); ++i) {
    const i32 middle = step.graph.neighbors[own.begin + i];
    const Row row = step.graph.row(middle);
    if (count + row.size() > kFewTargets) return kNeedsSearch;
    const __mmask16 places = _bzhi_u32(0xffff, row.size()) << count;
    const double factor = step.factor_of(middle);
    found = _mm512_mask_loadu_epi32(found, places, step.graph.neighbors + row.begin - count);
    row_of_path = _mm512_mask_set1_epi32(row_of_path, places, i);
    factors = _mm512_mask_mov_pd(factors, 1 << i, pack_of(factor));
    total += factor, count += row.size();
  }
  const __mmask16 in_range = _mm512_cmpge_epi32_mask(found, _mm512_set1_epi32(first));
  const __mmask16 wanted = _mm512_mask_cmpneq_epi32_mask(in_range, found, _mm512_set1_epi32(source));

  const FixedScale scale = FixedScale::fitting(total);
  const Pack units = factors * scale.units_per_one;
  // Only the general search can judge whether terms that are rounded so coarsely will do.
  if (step.least_term * scale.units_per_one < kUnitsPerTerm &&
      _mm512_mask_cmp_pd_mask(_mm512_cmp_pd_mask(units, Pack{}, _CMP_GT_OQ), units, pack_of(kUnitsPerTerm), _CMP_LT_OQ))
    return kNeedsSearch;
  const __m512i terms = _mm512_maskz_cvttpd_epi64(255, units + 0.5);
  const auto terms_from = [&](int path) {
    const __m512i paths = _mm512_maskz_srli_epi32(-1, position, 1) | _mm512_set1_epi32(path);
    const __m512i rows = _mm512_maskz_permutexvar_epi32(0x5555, paths, row_of_path);  // Widens them to 64 bits.
    return _mm512_maskz_permutexvar_epi64(255, rows, terms);
  };
  const __m512i low_terms = terms_from(0), high_terms = terms_from(kPack);
  __m512i low = low_terms, high = high_terms;  // The sums of the first eight paths' targets, and of the others.
  const __m512i earlier_copies = _mm512_conflict_epi32(found);
  const u32 repeats = _mm512_mask_test_epi32_mask(wanted, earlier_copies, earlier_copies);
  for (u32 left = repeats; left; left &= left - 1) {
    const __m512i repeat = _mm512_set1_epi32(lowest_bit(left));
    const __mmask16 same = _mm512_cmpeq_epi32_mask(found, _mm512_maskz_permutexvar_epi32(-1, repeat, found));
    const __m512i term = _mm512_permutex2var_epi64(low_terms, repeat, high_terms);
    low = _mm512_mask_add_epi64(low, same, low, term);
    high = _mm512_mask_add_epi64(high, same >> kPack, high, term);
  }
  const Pack low_scores = _mm512_maskz_cvtepi64_pd(255, low), high_scores = _mm512_maskz_cvtepi64_pd(255, high);
  const Pack threshold = pack_of(greater(search.threshold * scale.units_per_one, 1.0));
  __mmask16 kept = _mm512_kunpackb(_mm512_cmp_pd_mask(high_scores, threshold, _CMP_GE_OQ),
                                   _mm512_cmp_pd_mask(low_scores, threshold, _CMP_GE_OQ)) &
                   wanted & ~repeats;
  for (i32 i = 0; i < greater(own.size(), 4); ++i) {  // Most sources take the same number of turns.
    const i32 neighbor = step.graph.neighbors[lesser(own.begin + i, own.end - 1)];
    kept = _mm512_mask_cmpneq_epi32_mask(kept, found, _mm512_set1_epi32(neighbor));
  }
  if (const Rows& excluded = step.filter.excluded; excluded.start) {
    const Row row = excluded.row(source);
    for (i32 i = 0; row.size() && i < greater(row.size(), 4); ++i) {
      const i32 node = excluded.neighbors[lesser(row.begin + i, row.end - 1)];
      kept = _mm512_mask_cmpneq_epi32_mask(kept, found, _mm512_set1_epi32(node));
    }
  }

  found = _mm512_maskz_compress_epi32(kept, found);
  const __m512i paths = _mm512_maskz_compress_epi32(kept, position);
  const auto scores_of = [&](__m256i some) {
    return _mm512_permutex2var_pd(low_scores, _mm512_maskz_cvtepi32_epi64(255, some), high_scores);
  };
  const Pack scores = scores_of(_mm512_maskz_extracti64x4_epi64(15, paths, 0));
  const i32 n_kept = popcount(kept), size = lesser(n_kept, k ? k : kFewTargets);
  if (n_kept > kPack) {  // These need two registers of scores.
    const Pack all[2] = {scores, scores_of(_mm512_maskz_extracti64x4_epi64(15, paths, 1))};
    i32 all_nodes[kFewTargets];
    _mm512_storeu_si512(k ? all_nodes : nodes, found);
    if (k && !rank_few(all_nodes, (double*)all, n_kept, k, tolerance, nodes, out, scale.unit())) return kNeedsSearch;
    for (int half = 0; half < 2 && !k; ++half) ((Pack*)out)[half] = all[half] * scale.unit();
    return size;
  }
  const __m256i targets = _mm512_maskz_extracti64x4_epi64(15, found, 0);
  __m256i order = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  if (k && !order_few(targets, scores, _bzhi_u32(255, n_kept), tolerance, order)) return kNeedsSearch;
  const __mmask8 written = _bzhi_u32(255, size);
  _mm256_mask_storeu_epi32(nodes, written, _mm256_permutexvar_epi32(order, targets));
  _mm512_mask_storeu_pd(
      out, written, _mm512_maskz_permutexvar_pd(255, _mm512_maskz_cvtepi32_epi64(255, order), scores) * scale.unit());
  return size;
}
#else
TEAM_FN i32 sum_few_paths(const PathStep&, SourceSearch, i32, double, i32*, double*) { return kNeedsSearch; }
#endif
