// The adjacency times a block of vectors: out[v] = own[v] * base[v] + scale[v] * (the sum of in[u]
// over v's neighbours). Optionally also each column's dot product of `in` and `out`, a run at a time.
#include "lib/rows.cuh"
#include "solvers/block_tile.cuh"

constexpr i32 kAhead = 24;  // entries: the rows of a large graph are short, and their tiles far apart

struct BlockProduct {
  Rows graph;
  const double* scale;
  const double* in;
  const double* own;  // null: no first term
  const double* base;  // may be `out`
  double* out;
  double* dots;  // or null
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
        const double weight = own[v];
        EACH_COLUMN(c) sum[c] += weight * base[row + c];
      }
      if (dots) EACH_COLUMN(c) dot[c] += sum[c] * in[row + c];
      EACH_COLUMN(c) out[row + c] = sum[c];
    }
    if (dots) EACH_COLUMN(c) dots[at.partial + c] = dot[c];
  }
};
KERNEL(BlockProduct)
