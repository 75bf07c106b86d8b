// Ways through the rows of an adjacency that several kernels share.
#pragma once

#include "team.cuh"

// A row's entries, as positions in `neighbors`.
struct Row {
  i32 begin, end;
  TEAM_FN Row(const i32* row_start, i64 node) : begin(row_start[node]), end(row_start[node + 1]) {}
  TEAM_FN Row(i32 begin, i32 end) : begin(begin), end(end) {}
  TEAM_FN i32 size() const { return end - begin; }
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

// This lane's share of the sum of term(i) over a range. It goes by blocks, because one running sum
// of 1e5 floats already errs by more than the tie tolerance.
template <class Sum, class Lanes, class Term>
TEAM_FN Sum sum_over(const Lanes& lanes, i64 begin, i64 end, Term term) {
  const i64 block = 512 * lanes.size();
  Sum total{};
  for (; begin < end; begin += block) {
    Sum part{};
    const i64 stop = lesser(begin + block, end);
    UNROLL_4
    for (i64 i = begin + lanes.lane(); i < stop; i += lanes.size()) part += term(i);
    total += part;
  }
  return total;
}

// visit(lanes, item) for each item in a range: by one group where length(item) is modest, and by the
// whole team where it is long, so that no hub holds up the other groups.
template <class Length, class Visit>
TEAM_FN void share_out(const Team& team, i64 begin, i64 end, Length length, Visit visit) {
  const i64 longest_for_a_group = 8 * team.size();
  const bool one_group = team.size() == team.group().size();
  bool skipped = false;
  for (i64 item : team.each_group(begin, end)) {
    if (one_group || length(item) <= longest_for_a_group) visit(team.group(), item);
    else skipped = true;
  }
  if (one_group || !team.any(skipped)) return;
  for (i64 item : team.rounds(begin, end)) {
    i64 mine = item < end && length(item) > longest_for_a_group ? item : end;
    for (i64 next; (next = team.min(mine)) < end;) {
      visit(team, next);
      if (mine == next) mine = end;
    }
  }
}
