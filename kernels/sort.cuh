// Sorts one team's values, highest first. Short tiles are ordered by counting, which has no branches and
// vectorises; runs are then merged, each lane making an equal stretch of the output.
#pragma once
#include "team.cuh"

constexpr i64 kSortTile = 32;

// The place of tile[i] among `length` values; equal values keep their order.
template <class T> TEAM_FN i64 place_in_tile(const T* tile, i64 length, i64 i) {
  i64 place = 0;
  for (i64 j = 0; j < length; ++j) place += (tile[j] > tile[i]) | ((tile[j] == tile[i]) & (j < i));
  return place;
}

// Places `begin` to `end` of the merge of two descending runs.
template <class T>
TEAM_FN void merge_stretch(const T* left, i64 n_left, const T* right, i64 n_right, i64 begin, i64 end, T* out) {
  i64 i = greater(begin - n_right, 0LL);  // becomes the left run's share of the first `begin` places
  for (i64 most = lesser(begin, n_left); i < most;) {
    const i64 middle = (i + most) / 2;
    if (left[middle] >= right[begin - middle - 1]) i = middle + 1;
    else most = middle;
  }
  i64 j = begin - i;
  while (i + j < end && i < n_left && j < n_right) {
    const bool from_left = left[i] >= right[j];
    out[i + j] = greater(left[i], right[j]);
    i += from_left;
    j += !from_left;
  }
  for (; i + j < end && i < n_left; ++i) out[i + j] = left[i];
  for (; i + j < end; ++j) out[i + j] = right[j];
}

// Returns whichever of `values` and `spare`, both of length n, holds the result. No value may be NaN.
template <class T> TEAM_FN T* team_sort(Team& team, T* values, T* spare, i64 n) {
  team.sync();
  for (i64 i : team.each(0, n)) {
    const i64 tile = i & -kSortTile;
    const i64 place = tile + kSortTile <= n ? place_in_tile(values + tile, kSortTile, i - tile)
                                            : place_in_tile(values + tile, n - tile, i - tile);
    spare[tile + place] = values[i];
  }
  T *from = spare, *to = values;
  const i64 stretch = (n + team.size() - 1) / team.size();
  const i64 first = team.lane() * stretch, last = lesser(first + stretch, n);
  for (i64 run = kSortTile; run < n; run *= 2) {
    team.sync();
    for (i64 at = first & -(2 * run); first < last && at < last; at += 2 * run) {
      const i64 middle = lesser(at + run, n), stop = lesser(middle + run, n);
      merge_stretch(from + at, middle - at, from + middle, stop - middle, greater(first, at) - at,
                    lesser(last, stop) - at, to + at);
    }
    T* merged = to;
    to = from;
    from = merged;
  }
  team.sync();
  return from;
}
