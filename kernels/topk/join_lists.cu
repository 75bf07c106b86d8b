// Copies lists that lie apart into columns of source, target and score, with no gaps. A list that failed is
// left out. A task is a list.
#include "simd/pack.cuh"
#include "topk/sum_lists.cuh"

struct JoinLists {
  SumLists lists;
  const i64* row_end;  // For each list, the row after its last.
  i32* a;
  i32* b;
  i64* wide_a;  // These two are written instead if `a` and `b` are null.
  i64* wide_b;
  double* scores;
  i64* ranks;  // Each row's position in its list, from 1. May be null.

  TEAM_FN void run(Team& team, i64 list) const {
    const i32 length = lists.count[list], source = lists.sources[list];
    const i64 from = lists.start[list], to = row_end[list] - length;
    for (i32 pack : team.each(0, packs_in(greater(length, 0)))) {
      const i32 i = pack * kPack, left = length - i;
      const auto fill_ends = [&](auto* sources, auto* targets) {
        fill_pack(sources + to + i, left, [&](int) { return source; });
        fill_pack(targets + to + i, left, [&](int j) { return lists.targets[from + i + j]; });
      };
      a ? fill_ends(a, b) : fill_ends(wide_a, wide_b);
      fill_pack(scores + to + i, left, [&](int j) { return lists.sums[from + i + j]; });
      if (ranks) fill_pack(ranks + to + i, left, [&](int j) { return i + j + 1; });
    }
  }
};
KERNEL(JoinLists)
