// Lists that lie apart, as rows of (source, target, score) with no gaps. A task is a list.
#include "team.cuh"

struct JoinLists {
  const i32* sources;
  const i64* start;  // null: list i starts at i * stride
  i64 stride;
  const i32* count;
  const i32* targets;
  const double* sums;
  const i64* row_end;
  i32* a;
  i32* b;
  double* scores;
  i64* ranks;  // from 1; may be null

  TEAM_FN void run(Team& team, i64 list) const {
    const i64 from = start ? start[list] : list * stride, to = row_end[list] - count[list];
    for (i64 i : team.each(0, count[list])) {
      a[to + i] = sources[list];
      b[to + i] = targets[from + i];
      scores[to + i] = sums[from + i];
      if (ranks) ranks[to + i] = i + 1;
    }
  }
};
KERNEL(JoinLists)
