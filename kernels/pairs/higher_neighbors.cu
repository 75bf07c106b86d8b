// Keeps each link only at its end of lower degree, or of lower id if the degrees are equal. With M links, no row
// is then longer than sqrt(2M), so the links among a set of nodes can be listed without reading a hub's row.
// A task is a row, and a team is at most a warp. Node x keeps the entries higher_rows[x] of `higher`.
#include "lib/rows.cuh"
#include "runtime/branchless.cuh"

struct HigherNeighbors {
  Rows graph;
  const i32* degree;
  i32* higher;
  Row* higher_rows;

  TEAM_FN i64 rank(i32 node) const { return i64(degree[node]) << 32 | node; }

  TEAM_FN void run(Team& team, i64 x) const {
    const i32 begin = graph.start[x], end = graph.start[x + 1];
    const i64 own_rank = rank(x);
    i32 kept = begin;
    for (i64 entry : team.rounds(begin, end)) {
      const i32 y = entry < end ? graph.neighbors[entry] : i32(x);
      append(team.group(), rank(y) > own_rank, y, higher, kept);
    }
    if (team.leads()) higher_rows[x] = {begin, kept};
  }
};
KERNEL(HigherNeighbors)
