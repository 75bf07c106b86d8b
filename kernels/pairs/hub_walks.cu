// Fills the zeroed `table` with the hubs' rows of A², or of A·diag(factors)·A, for walks_by_tally.cu to look up.
// A task is a hub, and its row is a tally with a cell for every node.
#include "lib/rows.cuh"
#include "pairs/tally.cuh"

struct HubWalks {
  Rows graph;
  const double* factors;
  const i32* hubs;
  const i32* first_nodes;  // The first node of each hub's member of the batch.
  i64 variant;             // The kind of cell.
  i64 row_length;
  void* table;

  TEAM_FN void run(Team& team, i64 hub) const {
    with_variant<3>(variant, [&](auto kind) { fill<typename CellOf<decltype(kind)::value>::Type>(team, hub); });
  }

  template <class Cell> TEAM_FN void fill(Team& team, i64 hub) const {
    const Row row = graph.row(hubs[hub]);
    Cell* cells = (Cell*)table + hub * row_length;
    const auto middle = [&](i64 entry) { return graph.row(graph.neighbors[entry]); };
    const auto length = [&](i64 entry) { return middle(entry).size(); };
    share_out(team, row.begin, row.end, length, [&](const auto& lanes, i64 entry) {
      const double factor = Cell::kFactors ? factors[graph.neighbors[entry]] : 0;
      step_from(lanes, graph.neighbors, middle(entry), factor, NodeSlots{{}, first_nodes[hub]}, cells);
    });
  }
};
KERNEL(HubWalks)
