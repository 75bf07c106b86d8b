// The rows of A² that belong to hubs, dense, for walks_by_tally.cu to look up; with `weights`, of A·diag(x)·A.
// A task is a hub. `table` comes zeroed.
#include "lib/rows.cuh"
#include "pairs/tally.cuh"

struct HubWalks {
  Rows graph;
  const double* weights;
  const i32* hubs;
  const i32* first_nodes;  // of each hub's member
  i64 variant;
  i64 row_length;
  void* table;

  TEAM_FN void run(Team& team, i64 hub) const {
    with_variant<3>(variant, [&](auto kind) { fill<typename CellOf<decltype(kind)::value>::Type>(team, hub); });
  }

  template <class Cell> TEAM_FN void fill(Team& team, i64 hub) const {
    const Row row = graph.row(hubs[hub]);
    Cell* cells = (Cell*)table + hub * row_length;
    const auto middle = [&](i64 entry) { return graph.row(graph.neighbors[entry]); };
    share_out(team, row.begin, row.end, [&](i64 entry) { return middle(entry).size(); }, [&](const auto& lanes, i64 entry) {
      const double weight = Cell::kWeighted ? weights[graph.neighbors[entry]] : 0;
      step_from(lanes, graph.neighbors, middle(entry), weight, Slots{nullptr, 0, first_nodes[hub]}, cells);
    });
  }
};
KERNEL(HubWalks)
