// For each entry (u, v) of a symmetric adjacency, the position of (v, u). A task is a row; it
// searches for the entries above the diagonal only, and writes both directions.
#include "runtime/team.cuh"

struct MirrorEntries {
  const i32* row_start;
  const i32* neighbors;
  i32* mirror;

  TEAM_FN void run(Team& team, i64 u) const {
    for (i64 entry : team.each(row_start[u], row_start[u + 1])) {
      const i32 v = neighbors[entry];
      if (v < u) continue;
      const i32 opposite = lower_bound(neighbors, row_start[v], row_start[v + 1], i32(u));
      mirror[entry] = opposite;
      mirror[opposite] = entry;
    }
  }
};
KERNEL(MirrorEntries)
