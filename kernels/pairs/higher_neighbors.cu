// Keeps each link only at its end of lower degree (of lower id, at equal degrees). No row is then
// longer than sqrt(2M), so the links among a set of nodes can be listed without reading a hub's row.
// A task is a row, and a team at most a warp. Row x becomes higher[span[2x]] to higher[span[2x + 1] - 1].
#include "lib/rows.cuh"
#include "runtime/branchless.cuh"

struct HigherNeighbors {
  Rows graph;
  const i32* degree;
  i32* higher;
  i32* span;

  TEAM_FN i64 rank(i32 node) const { return i64(degree[node]) << 32 | node; }

  TEAM_FN void run(Team& team, i64 x) const {
    const i32 begin = graph.start[x], end = graph.start[x + 1];
    const i64 own_rank = rank(x);
    i32 kept = begin;
    for (i64 entry : team.rounds(begin, end)) {
      const i32 y = entry < end ? graph.neighbors[entry] : i32(x);
      append(team.group(), rank(y) > own_rank, y, higher, kept);
    }
    if (!team.leads()) return;
    span[2 * x] = begin;
    span[2 * x + 1] = kept;
  }
};
KERNEL(HigherNeighbors)
