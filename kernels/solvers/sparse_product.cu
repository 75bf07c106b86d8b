// Multiplies a sparse matrix by a dense one in rows: out = scale * sparse * in + shift * base + keep * out.
// A task is a run of rows in one strip of kTile columns. Unlike block_product.cu it takes any sparse matrix, and
// dense matrices in the order that BLAS wants.
#include "lib/rows.cuh"
#include "solvers/block_tile.cuh"

struct SparseProduct {
  Rows sparse;
  const i32* chosen;  // The sparse row for each row of `out`. If null, they are the same.
  const double* in;
  const double* base;  // If null, only the first term is computed.
  double* out;
  double scale;
  double shift;
  double keep;
  i64 n_rows;  // of `out`
  i64 n_entries;
  i64 width;
  i64 run_length;

  // Only the first `count` of this lane's columns exist. A whole strip has a constant count, and so vectorises.
  template <bool kHasValues> TEAM_FN void multiply(i64 first, i64 last, i64 column, int count) const {
    const double* strip = in + column;
    for (i64 place = first; place < last; ++place) {
      const Row row = sparse.row(chosen ? chosen[place] : place);
      double sum[kColumnsPerLane] = {};
      for (i32 entry = row.begin; entry < row.end; ++entry) {
        const double* other = strip + sparse.neighbors[entry] * width;
        const double* soon = strip + sparse.neighbors[lesser<i64>(entry + kAhead, n_entries - 1)] * width;
        prefetch(soon), prefetch(soon + count - 1);
        const double value = kHasValues ? sparse.values[entry] : 1;
        EACH_COLUMN(c) if (c < count) sum[c] += value * other[c];
      }
      const i64 at = place * width + column;
      EACH_COLUMN(c) sum[c] *= scale;
      if (base) EACH_COLUMN(c) if (c < count) sum[c] += shift * base[at + c] + keep * out[at + c];
      EACH_COLUMN(c) if (c < count) out[at + c] = sum[c];
    }
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const TileTask at(team, task, n_rows, run_length);
    if (at.column >= width) return;
    const int count = lesser<i64>(width - at.column, kColumnsPerLane);
    if (count == kColumnsPerLane) {
      if (sparse.values) multiply<true>(at.first_node, at.last_node, at.column, kColumnsPerLane);
      else multiply<false>(at.first_node, at.last_node, at.column, kColumnsPerLane);
    } else {
      if (sparse.values) multiply<true>(at.first_node, at.last_node, at.column, count);
      else multiply<false>(at.first_node, at.last_node, at.column, count);
    }
  }
};
KERNEL(SparseProduct)
