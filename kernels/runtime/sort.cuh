// Sorts one team's values, highest first. Tiles are ordered without branches, by a sorting network or else by
// counting; runs are then merged, each lane making an equal stretch of the output.
#pragma once
#include "simd/sort_network.cuh"

#if SORT_NETWORK
constexpr i64 kSortTile = kNetworkLength;
#else
constexpr i64 kSortTile = 32;
#endif

// Returns the rank of tile[i] among `length` values. Equal values keep their order.
template <class T> TEAM_FN i64 place_in_tile(const T* tile, i64 length, i64 i) {
  i64 place = 0;
  for (i64 j = 0; j < length; ++j) place += (tile[j] > tile[i]) | ((tile[j] == tile[i]) & (j < i));
  return place;
}

// Returns how many of the first `places` of a merge come from its left run.
template <class T> TEAM_FN i64 left_share(const T* left, i64 n_left, const T* right, i64 n_right, i64 places) {
  i64 least = greater(places - n_right, 0LL);
  for (i64 most = lesser(places, n_left); least < most;) {
    const i64 middle = (least + most) / 2;
    if (left[middle] >= right[places - middle - 1]) least = middle + 1;
    else most = middle;
  }
  return least;
}

// Writes positions `begin` to `end` of the merge of two descending runs. Each step depends on the one before it, so
// two chains of steps work inward from both ends at once, for as long as neither can exhaust a run.
template <class T>
TEAM_FN void merge_stretch(const T* left, i64 n_left, const T* right, i64 n_right, i64 begin, i64 end, T* out) {
  i64 i = left_share(left, n_left, right, n_right, begin), j = begin - i;
  i64 i_end = left_share(left, n_left, right, n_right, end), j_end = end - i_end;
  for (i64 steps; (steps = lesser(i_end - i, j_end - j)) > 0;) {
    for (; steps > 0; --steps) {
      const T front_left = left[i], front_right = right[j], back_left = left[i_end - 1], back_right = right[j_end - 1];
      out[begin++] = greater(front_left, front_right);
      out[--end] = lesser(back_left, back_right);
      i += front_left >= front_right, j = begin - i;
      j_end -= back_left >= back_right, i_end = end - j_end;
    }
  }
  for (; i < i_end; ++i) out[begin++] = left[i];
  for (; j < j_end; ++j) out[begin++] = right[j];
}

// Returns whichever of `values` and `spare`, both of length n, holds the result. No value may be NaN.
template <class T> TEAM_FN T* team_sort(Team& team, T* values, T* spare, i64 n) {
  team.sync();
#if SORT_NETWORK
  for (i64 tile = 0; tile < n; tile += kSortTile) sort_by_network(values + tile, lesser(n - tile, kSortTile), spare + tile);
#else
  for (i64 i : team.each(0, n)) {
    const i64 tile = i & -kSortTile;
    const i64 place = tile + kSortTile <= n ? place_in_tile(values + tile, kSortTile, i - tile)
                                            : place_in_tile(values + tile, n - tile, i - tile);
    spare[tile + place] = values[i];
  }
#endif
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
