// Lists that lie apart, as rows of (source, target, score) with no gaps. A task is a list. `targets` and
// `sums` have room for a pack past the last list.
#include "simd/pack.cuh"

struct JoinLists {
  const i32* sources;
  const i64* start;  // null: list i starts at i * stride
  i64 stride;
  const i32* count;  // below 0 for a list that is left out
  const i32* targets;
  const double* sums;
  const i64* row_end;
  i32* a;
  i32* b;
  double* scores;
  i64* ranks;  // from 1; may be null

  TEAM_FN void run(Team& team, i64 list) const {
    const i32 length = count[list], source = sources[list];
    const i64 from = start ? start[list] : list * stride, to = row_end[list] - length;
    for (i32 pack : team.each(0, packs_in(greater(length, 0)))) {
      const i32 i = pack * kPack, left = length - i;
      fill_pack(a + to + i, left, [&](int) { return source; });
      fill_pack(b + to + i, left, [&](int j) { return targets[from + i + j]; });
      fill_pack(scores + to + i, left, [&](int j) { return sums[from + i + j]; });
      if (ranks) fill_pack(ranks + to + i, left, [&](int j) { return i + j + 1; });
    }
  }
};
KERNEL(JoinLists)
