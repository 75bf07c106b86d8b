// Multiplies a block of vectors by the adjacency: out[v] = own[v] * base[v] + scale[v] * (the sum of in[u]
// over v's neighbours u, each times its entry's value if there are values). It can also give each column's
// dot product of `in` and `out`, per run of nodes.
// A row is read once for a whole tile of columns, so this pays when there are many vectors to multiply.
#include "lib/rows.cuh"
#include "solvers/block_tile.cuh"

struct BlockProduct {
  Rows graph;
  const double* scale;
  const double* in;
  const double* own;  // If null, the first term is left out.
  const double* base;  // It may be the same array as `out`.
  double* out;
  double* dots;  // If null, no dot products are computed.
  i64 n_nodes;
  i64 run_length;

  TEAM_FN void run(Team& team, i64 task) const {
    const TileTask at(team, task, n_nodes, run_length);
    const double* tile = in + at.values;
    double dot[kColumnsPerLane] = {};
    for (i64 v = at.first_node; v < at.last_node; ++v) {
      const i64 row = at.values + v * kTile;
      const double factor = scale[v];
      double sum[kColumnsPerLane] = {};
      if (graph.values) add_neighbors<true>(graph, n_nodes, tile, v, sum);
      else add_neighbors(graph, n_nodes, tile, v, sum);
      EACH_COLUMN(c) sum[c] *= factor;
      if (own) {
        const double diagonal = own[v];
        EACH_COLUMN(c) sum[c] += diagonal * base[row + c];
      }
      if (dots) EACH_COLUMN(c) dot[c] += sum[c] * in[row + c];
      EACH_COLUMN(c) out[row + c] = sum[c];
    }
    if (dots) EACH_COLUMN(c) dots[at.partial + c] = dot[c];
  }
};
KERNEL(BlockProduct)
