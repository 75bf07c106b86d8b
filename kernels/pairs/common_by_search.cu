// Counts each pair's common neighbours, and sums up to two node factors over them. See search_task.cuh.
#include "pairs/search_task.cuh"

struct CommonBySearch : SearchTask {
  TEAM_FN void run(Team& team, i64 task) const {
    with_variant<3>(variant, [&](auto chosen) { run_task<CommonSums<decltype(chosen)::value>>(team, task); });
  }
};
KERNEL(CommonBySearch)
