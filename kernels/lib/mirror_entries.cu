// Finds the position of (v, u) for each entry (u, v) of a symmetric adjacency. A task is a row. It searches
// only for the entries above the diagonal, and writes both directions.
#include "lib/rows.cuh"

struct MirrorEntries {
  Rows graph;
  i32* mirror;

  TEAM_FN void run(Team& team, i64 u) const {
    for (i64 entry : team.each(graph.start[u], graph.start[u + 1])) {
      const i32 v = graph.neighbors[entry];
      if (v < u) continue;
      const i32 opposite = lower_bound(graph.neighbors, graph.start[v], graph.start[v + 1], i32(u));
      mirror[entry] = opposite;
      mirror[opposite] = entry;
    }
  }
};
KERNEL(MirrorEntries)
