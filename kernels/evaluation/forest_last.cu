// Moves the links of a spanning forest to the end of a removal order, and writes the first links of the new order.
// Both kinds of link keep their order. A task is one piece of one copy of one network.
#include "lib/pieces.cuh"

struct ForestLast {
  Pieces pieces;
  const i64* link_start;  // per copy, as are the next two
  const i64* n_removable;
  const i64* order_start;
  const i32* shuffled;  // This and the next are those of spanning_forest.cu.
  const bool* is_in_forest;
  i32* order;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 copy = pieces.segment(task), first = link_start[copy];
    const Range own = pieces.of(task, first, link_start[copy + 1]);
    if (pieces.count(team, task, own, [&](i64 turn) { return is_in_forest[turn]; })) return;
    const i64 wanted = order_start[copy + 1] - order_start[copy], removable = n_removable[copy];
    i32* out = order + order_start[copy];
    i64 passed = pieces.before(task);
    for (i64 turn : team.rounds(own.begin, own.end)) {
      const bool bridge = turn < own.end && is_in_forest[turn];
      i64 total, passed_before = passed + team.scan<i64>(bridge, total);
      const i64 place = bridge ? removable + passed_before : turn - first - passed_before;
      if (turn < own.end && place < wanted) out[place] = shuffled[turn];
      passed += total;
    }
  }
};
KERNEL(ForestLast)
