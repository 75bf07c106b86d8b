// A source of a road or a lattice has so few paths that its time would go into starting and leaving loops.
// With AVX-512 they fit one register, and are summed there, to the very sums that a ScoreTable gives.
#pragma once

#include "rows.cuh"
#include "score_table.cuh"
#include "shortlist.cuh"

// Fills `list` with the targets from `first` on whose sums, times `scale`, reach `bar`. False if there are too many.
template <class Job> TEAM_FN bool sum_few_paths(const Job& job, i32 source, i32 first, double bar, Shortlist& list, double& scale) {
#if !GPU_TEAMS && defined(__AVX512F__)
  constexpr i32 kMostRows = 4;
  const Row own(job.row_start, source);
  if (u32(own.size() - 1) >= kMostRows) return false;
  __m256i targets = _mm256_setr_epi32(-1, -2, -3, -4, -5, -6, -7, -8);
  Pack weights = {};
  double total = 0;
  u32 count = 0;
  for (i32 i = own.begin; i < own.end; ++i) {
    const Row row(job.row_start, job.neighbors[i]);
    if (row.size() > kPack) return false;
    const __mmask8 within = _bzhi_u32(255, row.size());
    const __m256i some = _mm256_maskz_loadu_epi32(within, job.neighbors + row.begin);
    const __mmask8 wanted = _mm256_mask_cmpneq_epi32_mask(_mm256_mask_cmpge_epi32_mask(within, some, _mm256_set1_epi32(first)),
                                                          some, _mm256_set1_epi32(source));
    const __mmask8 places = _bzhi_u32(255, popcount(wanted)) << count;
    const double weight = job.weight_of(job.neighbors[i]);
    targets = _mm256_mask_expand_epi32(targets, places, _mm256_maskz_compress_epi32(wanted, some));
    weights = _mm512_mask_mov_pd(weights, places, pack_of(weight));
    total += weight, count += popcount(wanted);
  }
  if (count > kPack) return false;

  scale = scale_for(total);
  const __m512i terms = _mm512_maskz_cvttpd_epi64(255, weights * scale + 0.5);
  __m512i sums = terms;
  const __m256i earlier_copies = _mm256_conflict_epi32(targets);
  const u32 repeats = _mm256_test_epi32_mask(earlier_copies, earlier_copies);
  for (u32 left = repeats; left; left &= left - 1) {
    const int repeat = lowest_bit(left);
    const __mmask8 same = _mm256_cmpeq_epi32_mask(targets, _mm256_permutexvar_epi32(_mm256_set1_epi32(repeat), targets));
    sums = _mm512_mask_add_epi64(sums, same, sums, _mm512_maskz_permutexvar_epi64(255, _mm512_set1_epi64(repeat), terms));
  }
  const Pack scores = _mm512_maskz_cvtepi64_pd(255, sums);
  __mmask8 listed = _mm512_mask_cmp_pd_mask(~repeats, scores, pack_of(greater(bar * scale, 1.0)), _CMP_GE_OQ);
  for (i32 i = 0; i < kMostRows; ++i)
    listed = _mm256_mask_cmpneq_epi32_mask(listed, targets, _mm256_set1_epi32(job.neighbors[lesser(own.begin + i, own.end - 1)]));
  _mm256_storeu_epi32(list.nodes, _mm256_maskz_compress_epi32(listed, targets));
  _mm512_storeu_pd(list.scores, _mm512_maskz_compress_pd(listed, scores));
  list.size = popcount(listed);
  return true;
#else
  return false;
#endif
}
