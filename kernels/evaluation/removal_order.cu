// Writes the first links of the random order in which a network loses its links. A task is one piece of the order of
// one copy of one network.
#include "lib/pieces.cuh"
#include "runtime/random.cuh"

struct RemovalOrder {
  Pieces pieces;
  const i64* link_start;  // per copy, as are the next two
  const u64* stream;
  const i64* order_start;
  i32* order;  // the first links to go, numbered within their network

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 copy = pieces.segment(task);
    const Range own = pieces.of(task, order_start[copy], order_start[copy + 1]);
    const Shuffle shuffle(stream[copy], link_start[copy + 1] - link_start[copy]);
    shuffle.write(team, own.begin - order_start[copy], own.end - own.begin, order + own.begin);
  }
};
KERNEL(RemovalOrder)
