// The vector updates of conjugate gradients, for a block: target = keep * target + add * weight[v] * other,
// with `keep` and `add` given per column. Optionally also each column's sum of norm_weight[v] * target².
#include "solvers/block_tile.cuh"

struct BlockUpdate {
  double* target;
  const double* keep;
  const double* other;
  const double* add;
  const double* weight;  // null: 1
  const double* norm_weight;  // null: no sums
  double* norms;
  i64 n_nodes;
  i64 run_length;

  TEAM_FN void run(Team& team, i64 task) const {
    const TileTask at(team, task, n_nodes, run_length);
    double kept[kColumnsPerLane], added[kColumnsPerLane], norm[kColumnsPerLane] = {};
    EACH_COLUMN(c) kept[c] = keep[at.column + c], added[c] = add[at.column + c];
    for (i64 v = at.first_node; v < at.last_node; ++v) {
      const i64 row = at.values + v * kTile;
      const double factor = weight ? weight[v] : 1, counted = norm_weight ? norm_weight[v] : 0;
      double value[kColumnsPerLane];
      EACH_COLUMN(c) value[c] = kept[c] * target[row + c] + added[c] * (factor * other[row + c]);
      EACH_COLUMN(c) target[row + c] = value[c];
      EACH_COLUMN(c) norm[c] += counted * value[c] * value[c];
    }
    if (norm_weight) EACH_COLUMN(c) norms[at.partial + c] = norm[c];
  }
};
KERNEL(BlockUpdate)
