// Colours a graph greedily, so that no link joins two nodes of one colour. Each node in turn takes the lowest
// colour that none of its neighbours has. There is one task, since each node depends on those before it.
#include "lib/rows.cuh"

struct ColorNodes {
  Rows graph;
  const i32* order;  // The nodes, in the order in which they choose.
  i32* color;  // It starts as 0, which stands for no colour.
  i32* barred_for;  // For each colour up to the highest degree plus 1, the last node that could not take it. It starts as -1.
  i64 n_nodes;

  TEAM_FN void run(Team&, i64) const {
    for (i64 turn = 0; turn < n_nodes; ++turn) {
      const i32 node = order[turn];
      const Row row = graph.row(node);
      for (i32 entry = row.begin; entry < row.end; ++entry) barred_for[color[graph.neighbors[entry]]] = node;
      i32 lowest = 1;
      while (barred_for[lowest] == node) ++lowest;
      color[node] = lowest;
    }
  }
};
KERNEL(ColorNodes)
