// Counts how many of a few consecutive values are greater than one value, without a branch.
#pragma once

#include "simd/pack.cuh"

#if !GPU_TEAMS && defined(__AVX512F__)
constexpr int kValuesCompared = 8;

TEAM_FN i32 count_greater(const double* values, double value) {
  return popcount(_mm512_cmp_pd_mask(pack_at(values), pack_of(value), _CMP_GT_OQ));
}
#else
constexpr int kValuesCompared = 4;

TEAM_FN i32 count_greater(const double* values, double value) {
  i32 count = 0;
  for (int i = 0; i < kValuesCompared; ++i) count += values[i] > value;
  return count;
}
#endif
