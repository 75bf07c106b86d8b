// A sort key per pair, which brings together the pairs that can share one expansion in walks.cu.
// The source is the end with more two-step walks: it is expanded once, and the other gathers.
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
