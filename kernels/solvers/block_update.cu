// Updates a block of vectors in place: target = keep * target + add * scale[v] * other, where `keep` and
// `add` have a value per column. It can also give each column's sum of norm_scale[v] * target², per run of
// nodes. This is every vector update of conjugate gradients, fused with its norm to save a pass over memory.
#include "solvers/block_tile.cuh"

struct BlockUpdate {
  double* target;
  const double* keep;
  const double* other;
  const double* add;
  const double* scale;  // Null stands for 1.
  const double* norm_scale;  // If null, no norms are computed.
  double* norms;
  i64 n_nodes;
  i64 run_length;

  TEAM_FN void run(Team& team, i64 task) const {
    const TileTask at(team, task, n_nodes, run_length);
    double kept[kColumnsPerLane], added[kColumnsPerLane], norm[kColumnsPerLane] = {};
    EACH_COLUMN(c) kept[c] = keep[at.column + c], added[c] = add[at.column + c];
    for (i64 v = at.first_node; v < at.last_node; ++v) {
      const i64 row = at.values + v * kTile;
      const double factor = scale ? scale[v] : 1, counted = norm_scale ? norm_scale[v] : 0;
      double value[kColumnsPerLane];
      EACH_COLUMN(c) value[c] = kept[c] * target[row + c] + added[c] * (factor * other[row + c]);
      EACH_COLUMN(c) target[row + c] = value[c];
      EACH_COLUMN(c) norm[c] += counted * value[c] * value[c];
    }
    if (norm_scale) EACH_COLUMN(c) norms[at.partial + c] = norm[c];
  }
};
KERNEL(BlockUpdate)
