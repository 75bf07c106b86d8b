// A sort key per pair, which brings together those with the same end of higher degree; or -1 for a
// pair that community_sources.cu is not meant for.
#include "lib/rows.cuh"

struct PlanSources {
  const i32* degree;
  const i32* a;
  const i32* b;
  i64 least_source_degree;
  i64 most_source_degree;
  i64 most_target_degree;
  i64 most_cells;
  i64* plan;

  TEAM_FN void run(Team&, i64 pair) const {
    const i64 of_a = degree[a[pair]], of_b = degree[b[pair]], high = greater(of_a, of_b), low = lesser(of_a, of_b);
    const bool suits = (high >= least_source_degree) & (high <= most_source_degree) & (low > 0) &
                       (low <= most_target_degree) & (high * low <= most_cells);
    plan[pair] = PlannedPair::pack(of_a == high ? a[pair] : b[pair], false, pair) | -i64(!suits);
  }
};
KERNEL(PlanSources)
