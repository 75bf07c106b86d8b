// A sort key per pair, which brings together the pairs that can share a source in source_task.cuh.
// The source is the end with more two-step walks, since the work at the other end is done per pair.
#include "rows.cuh"

struct PlanWalks {
  const double* volume;
  const i32* a;
  const i32* b;
  const bool* alone;
  i64* plan;

  TEAM_FN void run(Team&, i64 pair) const {
    const i32 u = a[pair], v = b[pair];
    const bool from_u = volume[u] > volume[v] || (volume[u] == volume[v] && u < v);
    plan[pair] = PlannedPair::pack(from_u ? u : v, alone && alone[pair], pair);
  }
};
KERNEL(PlanWalks)
