// Multiplies a block of vectors by the adjacency: out[v] = own[v] * base[v] + scale[v] * (the sum of in[u]
// over v's neighbours u). It can also give each column's dot product of `in` and `out`, per run of nodes.
// A row is read once for a whole tile of columns, so this pays when there are many vectors to multiply.
#include "lib/rows.cuh"
#include "solvers/block_tile.cuh"

// Prefetch this many entries ahead, across rows: a large graph's rows are short, and their tiles far apart.
constexpr i32 kAhead = 24;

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
    const i32 last_entry = graph.start[n_nodes] - 1;
    double dot[kColumnsPerLane] = {};
    for (i64 v = at.first_node; v < at.last_node; ++v) {
      const i64 row = at.values + v * kTile;
      const double factor = scale[v];
      double sum[kColumnsPerLane] = {};
      for (i32 entry = graph.start[v], end = graph.start[v + 1]; entry < end; ++entry) {
        const double* other = tile + i64(graph.neighbors[entry]) * kTile;
        const double* soon = tile + i64(graph.neighbors[lesser(entry + kAhead, last_entry)]) * kTile;
        prefetch(soon), prefetch(soon + kColumnsPerLane - 1);
        EACH_COLUMN(c) sum[c] += other[c];
      }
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
