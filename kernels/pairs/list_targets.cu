// Spells out the sorted keys of plan_sources.cu, one a task.
#include "lib/rows.cuh"

struct ListTargets {
  const i32* degree;
  const i32* a;
  const i32* b;
  i64* plan;  // each key becomes its pair's position
  i32* sources;
  i32* targets;
  i64* target_degree;

  TEAM_FN void run(Team&, i64 at) const {
    const PlannedPair planned{plan[at]};
    plan[at] = planned.pair();
    sources[at] = planned.source();
    target_degree[at] = degree[targets[at] = planned.target(a, b)];
  }
};
KERNEL(ListTargets)
