// Sums the combined values of two rows over their common nodes. See search_task.cuh.
#include "pairs/search_task.cuh"

struct CombinedBySearch : SearchTask {
  TEAM_FN void run(Team& team, i64 task) const {
    with_variant<kCombines>(variant, [&](auto chosen) { run_task<CombinedSum<decltype(chosen)::value>>(team, task); });
  }
};
KERNEL(CombinedBySearch)
