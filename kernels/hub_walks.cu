// The rows of A² that belong to hubs, dense, for walks_by_tally.cu to look up; with `weights`, of A·diag(x)·A.
// A task is a hub. `table` comes zeroed.
#include "tally.cuh"

struct HubWalks {
  const i32* row_start;
  const i32* neighbors;
  const double* weights;
  const i32* hubs;
  i64 n_slots;
  i64 row_length;
  void* table;

  TEAM_FN void run(Team& team, i64 hub) const {
    if (weights) fill<true>(team, hub);
    else fill<false>(team, hub);
  }

  template <bool kWeighted> TEAM_FN void fill(Team& team, i64 hub) const {
    const Row row(row_start, hubs[hub]);
    Cell<kWeighted>* cells = (Cell<kWeighted>*)table + hub * row_length;
    const auto middle = [&](i64 entry) { return Row(row_start, neighbors[entry]); };
    share_out(team, row.begin, row.end, [&](i64 entry) { return middle(entry).size(); }, [&](const auto& lanes, i64 entry) {
      const double weight = kWeighted ? weights[neighbors[entry]] : 0;
      step_from(lanes, neighbors, middle(entry), weight, Slots{u32(n_slots - 1), nullptr, 0}, cells);
    });
  }
};
KERNEL(HubWalks)
