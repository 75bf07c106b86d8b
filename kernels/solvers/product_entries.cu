// Computes single entries of the product of a sparse matrix and the transpose of a dense one.
// A task is one entry: the dot product of a sparse row and a dense row.
#include "lib/rows.cuh"

struct ProductEntries {
  Rows sparse;
  const double* dense;
  i64 width;
  const i32* sparse_rows;
  const i32* dense_rows;
  double* entries;

  TEAM_FN void run(Team&, i64 task) const {
    const Row row = sparse.row(sparse_rows[task]);
    const double* other = dense + dense_rows[task] * width;
    double sum = 0;
    for (i32 entry = row.begin; entry < row.end; ++entry)
      sum += (sparse.values ? sparse.values[entry] : 1) * other[sparse.neighbors[entry]];
    entries[task] = sum;
  }
};
KERNEL(ProductEntries)
