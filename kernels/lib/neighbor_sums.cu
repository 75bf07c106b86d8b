// For each node, the sum of a value over its neighbours: the product A·x. A task is a row.
#include "lib/rows.cuh"

struct NeighborSums {
  Rows graph;
  const double* values;
  double* sums;

  TEAM_FN void run(Team& team, i64 node) const {
    const Row row = graph.row(node);
    const double sum = team.sum(sum_over<double>(team, row.begin, row.end, [&](i64 i) { return values[graph.neighbors[i]]; }));
    if (team.leads()) sums[node] = sum;
  }
};
KERNEL(NeighborSums)
