// Sums the combined values of two rows over their common nodes. See marks_task.cuh.
#define SHORT_OF_REGISTERS
#include "pairs/marks_task.cuh"

struct CombinedByMarks : MarksTask {
  TEAM_FN void run(Team& team, i64 task) const {
    with_variant<kCombines>(variant, [&](auto chosen) { run_task<CombinedSum<decltype(chosen)::value>>(team, task); });
  }
};
KERNEL(CombinedByMarks)
