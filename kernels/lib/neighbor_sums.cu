// Computes the product A·x, which is each node's sum of a value over its neighbours. A task is a row.
#include "lib/rows.cuh"

struct NeighborSums {
  Rows graph;
  const double* values;
  double* sums;

  TEAM_FN void run(Team& team, i64 node) const {
    const Row row = graph.row(node);
    const auto value_at = [&](i64 entry) { return values[graph.neighbors[entry]]; };
    const double sum = team.sum(sum_over<double>(team, row.begin, row.end, value_at));
    if (team.leads()) sums[node] = sum;
  }
};
KERNEL(NeighborSums)
