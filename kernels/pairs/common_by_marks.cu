// Counts each pair's common neighbours, and sums up to two node factors over them. See marks_task.cuh.
#define SHORT_OF_REGISTERS
#include "pairs/marks_task.cuh"

struct CommonByMarks : MarksTask {
  TEAM_FN void run(Team& team, i64 task) const {
    with_variant<3>(variant, [&](auto chosen) { run_task<CommonSums<decltype(chosen)::value>>(team, task); });
  }
};
KERNEL(CommonByMarks)
