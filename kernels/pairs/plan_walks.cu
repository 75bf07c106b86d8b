// Writes a sort key for each pair, which groups the pairs that can share a source in source_task.cuh.
//
// The work at the source is shared, and the work at the other end is repeated for each pair. So the source is the end
// with more two-step walks, multiplied by its degree, which estimates how many pairs will share it.
#include "lib/rows.cuh"

struct PlanWalks {
  Rows graph;
  const double* volume;  // Each node's number of two-step walks.
  const i32* a;
  const i32* b;
  const bool* alone;  // Whether each pair must be a task of its own, or null if none must.
  i64* plan;

  TEAM_FN void run(Team&, i64 pair) const {
    const i32 u = a[pair], v = b[pair];
    const double of_u = volume[u] * graph.degree(u), of_v = volume[v] * graph.degree(v);
    const bool from_u = of_u > of_v || (of_u == of_v && u < v);
    plan[pair] = PlannedPair::pack(from_u ? u : v, alone && alone[pair], pair);
  }
};
KERNEL(PlanWalks)
