// Counts how many of a few consecutive values are greater than one value, without a branch.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
constexpr int kValuesCompared = 16;

TEAM_FN i32 count_greater(const double* values, double value) {
  const auto greater_of = [&](const double* eight) { return _mm512_cmp_pd_mask(pack_at(eight), pack_of(value), _CMP_GT_OQ); };
  return popcount(_mm512_kunpackb(greater_of(values), greater_of(values + 8)));
}
#else
constexpr int kValuesCompared = 4;

TEAM_FN i32 count_greater(const double* values, double value) {
  i32 count = 0;
  for (int i = 0; i < kValuesCompared; ++i) count += values[i] > value;
  return count;
}
#endif
