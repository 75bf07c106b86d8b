// A sort key per pair, which brings together the pairs that can share a source in source_task.cuh.
// Work at the other end is done per pair, so the source is the end with more two-step walks, weighted
// by its degree, which says how many pairs are likely to share it.
#include "lib/rows.cuh"

struct PlanWalks {
  Rows graph;
  const double* volume;
  const i32* a;
  const i32* b;
  const bool* alone;
  i64* plan;

  TEAM_FN void run(Team&, i64 pair) const {
    const i32 u = a[pair], v = b[pair];
    const double of_u = volume[u] * graph.row(u).size(), of_v = volume[v] * graph.row(v).size();
    const bool from_u = of_u > of_v || (of_u == of_v && u < v);
    plan[pair] = PlannedPair::pack(from_u ? u : v, alone && alone[pair], pair);
  }
};
KERNEL(PlanWalks)
