// Makes the sort keys that group pairs by their end of higher degree, for gpulink/counts/grouping.py. A task is
// a pair. A pair that does not suit community_sources.cu gets the key -1.
#include "lib/rows.cuh"

struct PlanSources {
  const i32* degree;
  const i32* a;
  const i32* b;
  i64 min_source_degree;
  i64 max_source_degree;
  i64 max_target_degree;
  i64 max_bits;
  i64* plan;

  TEAM_FN void run(Team&, i64 pair) const {
    const i64 of_a = degree[a[pair]], of_b = degree[b[pair]], high = greater(of_a, of_b), low = lesser(of_a, of_b);
    const bool suits = (high >= min_source_degree) & (high <= max_source_degree) & (low > 0) &
                       (low <= max_target_degree) & (high * low <= max_bits);
    plan[pair] = PlannedPair::pack(of_a == high ? a[pair] : b[pair], false, pair) | -i64(!suits);
  }
};
KERNEL(PlanSources)
