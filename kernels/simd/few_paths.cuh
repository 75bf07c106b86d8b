// A source in a road network or a lattice has so few paths that the general search would spend its time on
// starting and leaving loops. With AVX-512 the paths fit one register and are summed there. The sums are
// exactly those of topk/path_search.cuh.
#pragma once

#include "lib/fixed_point.cuh"
#include "simd/few_ranks.cuh"
#include "topk/path_step.cuh"

constexpr i32 kNeedsSearch = -3;  // It differs from every count of topk/sum_lists.cuh.
constexpr i32 kFewTargets = 16;  // The most paths, and so the most targets, that fit a register.

#if !GPU_TEAMS && defined(__AVX512F__)
template <int kHalf> TEAM_FN __m256i half_of(__m512i all) { return _mm512_maskz_extracti64x4_epi64(15, all, kHalf); }

// Writes the source's unlinked targets that reach its threshold: the best k in order, or all if k is 0. Returns
// their number, or kNeedsSearch to leave the source to the general search. It ignores `via`, and the filter's
// roles and `neighbors`. With kIsReal the links have values, and each path has a term of its own.
template <bool kIsReal>
TEAM_FN i32 sum_few_paths(const PathStep& step, SourceSearch search, i32 k, double tolerance, i32* nodes, double* out) {
  const i32 source = search.source, first = search.first;
  const Row own = step.first.row(source);
  if (u32(own.size() - 1) >= kPack) return kNeedsSearch;
  const __m512i position = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  __m512i found = ~position, term_of_path = kIsReal ? position : __m512i{};
  Pack factors = {}, real_terms[2] = {};
  double total = 0;
  u32 count = 0;
  for (i32 i = 0; i < own.size(); ++i) {
    const i32 middle = step.first.neighbors[own.begin + i];
    const Row row = step.graph.row(middle);
    if (count + row.size() > kFewTargets) return kNeedsSearch;
    const __mmask16 places = _bzhi_u32(0xffff, row.size()) << count;
    const double factor = step.factor_of(middle);
    found = _mm512_mask_loadu_epi32(found, places, step.graph.neighbors + row.begin - count);
    if constexpr (kIsReal) {
      const RowTerms line = RowTerms::of(step.values.combine, step.first.values[own.begin + i], factor);
      for (int half = 0; half < 2; ++half) {
        const __mmask8 some = places >> kPack * half;
        const Pack values = _mm512_maskz_loadu_pd(some, step.graph.values + row.begin - count + kPack * half);
        const Pack uncapped = line.offset + line.slope * values;
        real_terms[half] = _mm512_mask_min_pd(real_terms[half], some, uncapped, pack_of(line.cap));
      }
    } else {
      term_of_path = _mm512_mask_set1_epi32(term_of_path, places, i);
      factors = _mm512_mask_mov_pd(factors, 1 << i, pack_of(factor));
    }
    total += factor, count += row.size();
  }

  // The time goes to waiting for results, so the targets are found without the terms, and at the same time.
  __m512i difference = found ^ _mm512_set1_epi32(source);  // It becomes 0 at every node that is ruled out.
  const auto exclude = [&](Row row, const i32* ruled_out) {
    const auto one = [&](i32 i) {
      difference = _mm512_maskz_min_epu32(-1, difference, found ^ _mm512_set1_epi32(ruled_out[i]));
    };
    for (i32 i = 0; i < 4; ++i) one(lesser(row.begin + i, row.end - 1));  // Most rows take the same number of turns.
    for (i32 i = row.begin + 4; i < row.end; ++i) one(i);
  };
  if (const Row known = step.known.row(source); known.size()) exclude(known, step.known.neighbors);
  if (const Rows& excluded = step.filter.excluded; excluded.start && excluded.degree(source))
    exclude(excluded.row(source), excluded.neighbors);
  const __m512i earlier_copies = _mm512_conflict_epi32(found);
  const __mmask16 wanted =
      _mm512_mask_test_epi32_mask(_mm512_cmpge_epi32_mask(found, _mm512_set1_epi32(first)), difference, difference);
  const __mmask16 distinct = _mm512_mask_testn_epi32_mask(wanted, earlier_copies, earlier_copies);
  const __m512i targets = _mm512_maskz_compress_epi32(distinct, found);
  const __m512i term_of_target = _mm512_maskz_compress_epi32(distinct, term_of_path);
  const i32 n_targets = popcount(distinct);

  const FixedScale scale = kIsReal ? FixedScale{1} : FixedScale::fitting(total);
  const Pack units = factors * scale.units_per_one;
  // Only the general search can judge whether terms that are rounded so coarsely will do.
  if (!kIsReal && step.least_term * scale.units_per_one < kUnitsPerTerm &&
      _mm512_mask_cmp_pd_mask(_mm512_cmp_pd_mask(units, Pack{}, _CMP_GT_OQ), units, pack_of(kUnitsPerTerm), _CMP_LT_OQ))
    return kNeedsSearch;
  const __m512i terms = _mm512_maskz_cvttpd_epi64(255, units + 0.5);
  const Pack threshold = pack_of(greater(search.threshold * scale.units_per_one, kIsReal ? step.values.least_sum : 1));
  struct Half {
    __m256i targets;
    Pack sums;
    __mmask8 kept;
  };
  // Sums the paths to eight of the targets: the first to each, and then those that repeat a target.
  const auto sum_half = [&](__m256i some, __m256i first_terms, __mmask8 present) {
    const auto terms_at = [&](__m512i numbers) {
      if constexpr (kIsReal) return _mm512_permutex2var_pd(real_terms[0], numbers, real_terms[1]);
      else return _mm512_maskz_permutexvar_epi64(255, numbers, terms);
    };
    auto sums = terms_at(_mm512_maskz_cvtepi32_epi64(255, first_terms));
    for (u32 left = wanted & ~distinct; left; left &= left - 1) {
      const __m512i path = _mm512_set1_epi32(lowest_bit(left));
      const __mmask8 same = _mm256_cmpeq_epi32_mask(some, half_of<0>(_mm512_maskz_permutexvar_epi32(-1, path, found)));
      const auto term = terms_at(_mm512_maskz_permutexvar_epi32(-1, path, term_of_path));
      if constexpr (kIsReal) sums = _mm512_mask_add_pd(sums, same, sums, term);
      else sums = _mm512_mask_add_epi64(sums, same, sums, term);
    }
    const Pack scores = __builtin_convertvector(sums, Pack);
    return Half{some, scores, _mm512_mask_cmp_pd_mask(present, scores, threshold, _CMP_GE_OQ)};
  };
  const u32 present = _bzhi_u32(0xffff, n_targets);
  const Half low = sum_half(half_of<0>(targets), half_of<0>(term_of_target), present);
  if (k && n_targets <= kPack) {
    const bool ranked = rank_pack<kIsReal>(low.targets, low.sums, low.kept, k, tolerance, nodes, out, scale.unit());
    return ranked ? lesser<i32>(popcount(low.kept), k) : kNeedsSearch;
  }

  i32 size = 0, unranked_nodes[kFewTargets];
  double unranked[kFewTargets];
  const auto append = [&](Half half) {
    _mm256_storeu_epi32((k ? unranked_nodes : nodes) + size, _mm256_maskz_compress_epi32(half.kept, half.targets));
    *(Pack*)((k ? unranked : out) + size) = _mm512_maskz_compress_pd(half.kept, half.sums) * (k ? 1 : scale.unit());
    size += popcount(half.kept);
  };
  append(low);
  if (n_targets > kPack) append(sum_half(half_of<1>(targets), half_of<1>(term_of_target), present >> kPack));
  if (!k) return size;
  const bool ranked = rank_few<kIsReal>(unranked_nodes, unranked, size, k, tolerance, nodes, out, scale.unit());
  return ranked ? lesser(size, k) : kNeedsSearch;
}
#else
template <bool> TEAM_FN i32 sum_few_paths(const PathStep&, SourceSearch, i32, double, i32*, double*) {
  return kNeedsSearch;
}
#endif
