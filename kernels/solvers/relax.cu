// Makes one sweep of successive over-relaxation on (diag(d) - cA) x = e, where e is 1 at a column's source and 0
// elsewhere. It works in place, so a sweep moves a third of the memory that a step of conjugate gradients does.
//
// The nodes are numbered colour by colour. No link joins two of one colour, so they can be updated in any order,
// and every device gets the same bits. A task is a tile (see block_tile.cuh). On a GPU, each group of kTile lanes
// takes one node at a time.
#include "lib/rows.cuh"
#include "solvers/block_tile.cuh"

// A value that changes by less than this share of itself has converged as far as rounding allows.
constexpr double kRounding = 1e-13;

struct Relax {
  Rows graph;
  const i64* color_start;
  const double* inverse_diagonal;
  const i64* source;  // One for each column.
  const double* relaxation;  // One for each column. With 0, the column stays as it is.
  double* block;
  double* changes;  // In [tile][group][kTile], the largest change of a value that is not due to rounding.
  double coupling;
  i64 most_groups;
  i64 n_colors;
  i64 n_nodes;

  TEAM_FN void run(Team& team, i64 task) const {
    const int lane = team.group().lane();
    double* tile = block + task * n_nodes * kTile + lane;
    i64 own_source[kColumnsPerLane];
    double factor[kColumnsPerLane], largest[kColumnsPerLane] = {};
    EACH_COLUMN(c) own_source[c] = source[task * kTile + lane + c], factor[c] = relaxation[task * kTile + lane + c];
    for (i64 color = 0; color < n_colors; ++color) {
      for (i64 v : team.each_group(color_start[color], color_start[color + 1])) {
        double sum[kColumnsPerLane] = {};
        if (graph.values) add_neighbors<true>(graph, n_nodes, tile, v, sum);
        else add_neighbors(graph, n_nodes, tile, v, sum);
        const double share = inverse_diagonal[v];
        double* value = tile + v * kTile;
        EACH_COLUMN(c) {
          const double change = factor[c] * (share * (coupling * sum[c] + (own_source[c] == v ? 1.0 : 0.0)) - value[c]);
          largest[c] = greater(largest[c], fabs(change) - kRounding * value[c]);
          value[c] += change;
        }
      }
      team.sync();
    }
    EACH_COLUMN(c) changes[task * most_groups * kTile + team.lane() + c] = largest[c];
  }
};
KERNEL(Relax)
