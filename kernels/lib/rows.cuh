// An adjacency as kernels see it, and the loops over its rows that several kernels share.
#pragma once

#include "runtime/team.cuh"

// A row's entries, as positions in `neighbors`.
struct Row {
  i32 begin, end;
  TEAM_FN Row(i32 begin, i32 end) : begin(begin), end(end) {}
  TEAM_FN i32 size() const { return end - begin; }
};

// A sparse matrix in compressed rows, each sorted by neighbour. A kernel's field of this type takes the Rows
// of gpulink/device/rows.py.
struct Rows {
  const i32* start;  // Each row's first entry, and then the number of entries.
  const i32* neighbors;
  const double* values;  // One for each entry, or null where every entry is 1.
  TEAM_FN Row row(i64 node) const { return {start[node], start[node + 1]}; }
  TEAM_FN i32 degree(i64 node) const { return row(node).size(); }
  TEAM_FN bool has_entry(i32 node, i32 neighbor) const {
    return contains(neighbors, start[node], start[node + 1], neighbor);
  }

  // This searches the shorter of the two rows, so the matrix must be symmetric.
  TEAM_FN bool linked(i32 x, i32 y) const {
    const i32 shorter = degree(x) < degree(y) ? x : y;
    return has_entry(shorter, x ^ y ^ shorter);
  }
};

// A pair's place in a sorted plan: its source node, then a flag, then its position in the caller's list.
struct PlannedPair {
  i64 key;
  TEAM_FN static i64 pack(i32 source, bool flag, i64 pair) { return i64(source) << 32 | i64(flag) << 31 | pair; }
  TEAM_FN i32 source() const { return key >> 32; }
  TEAM_FN bool flag() const { return key >> 31 & 1; }
  TEAM_FN i32 pair() const { return key & 0x7fffffff; }
  TEAM_FN i32 target(const i32* a, const i32* b) const { return a[pair()] ^ b[pair()] ^ source(); }
};

// Returns this lane's share of the sum of term(i) over a range. It adds in blocks, because the rounding error of
// one running sum of 1e5 floats already exceeds the tie tolerance.
template <class Sum, class Lanes, class Begin, class End, class Term>
TEAM_FN Sum sum_over(const Lanes& lanes, Begin begin, End end, Term term) {
  using Index = Counter<Begin, End>;
  const Index block = 512 * lanes.size();  // The limit on links keeps a row's end plus this within an i32.
  Sum total{};
  for (Index first = begin + lanes.lane(); first < end; first += block) {
    Sum part{};
    const Index stop = lesser<Index>(first + block, end);
#ifdef __CUDACC__
#pragma unroll(sizeof(Sum) > 32 ? 1 : 4)  // Several wide terms would not fit a lane's registers.
#else
    UNROLL_4
#endif
    for (Index i = first; i < stop; i += lanes.size()) part += term(i);
    total += part;
  }
  return total;
}

// Calls visit(lanes, item) for each item in a range. The lanes are one group where length(item) is modest, and
// the whole team where it is long, so that no hub holds up the other groups.
template <class Begin, class End, class Length, class Visit>
TEAM_FN void share_out(const Team& team, Begin begin, End end, Length length, Visit visit) {
  using Index = Counter<Begin, End>;
  const int longest_for_a_group = 8 * team.size();
  const bool one_group = team.size() == team.group().size();
  bool skipped = false;
  for (Index item : team.each_group(begin, end)) {
    if (one_group || length(item) <= longest_for_a_group) visit(team.group(), item);
    else skipped = true;
  }
  if (one_group || !team.any(skipped)) return;
  for (Index item : team.rounds(begin, end)) {
    Index mine = item < end && length(item) > longest_for_a_group ? item : end;
    for (Index next; (next = team.min(mine)) < end;) {
      visit(team, next);
      if (mine == next) mine = end;
    }
  }
}
