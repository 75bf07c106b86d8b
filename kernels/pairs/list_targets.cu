// Finds the target and its degree for each sorted key of plan_sources.cu. A task is a key. One pass does what
// would take array code several.
#include "lib/rows.cuh"

struct ListTargets {
  const i32* degree;
  const i32* a;
  const i32* b;
  const i64* plan;
  i32* targets;
  i64* target_degree;

  TEAM_FN void run(Team&, i64 at) const {
    const i32 target = PlannedPair{plan[at]}.target(a, b);
    targets[at] = target;
    target_degree[at] = degree[target];
  }
};
KERNEL(ListTargets)
