// Adds the product of two sparse matrices to a dense one. A task is one row.
// The terms of an entry are added one after another, so its rounding is the same for any size of team.
#include "lib/rows.cuh"

struct DenseFromSparse {
  Rows left;
  Rows right;
  i64 width;
  double* out;

  TEAM_FN void run(Team& team, i64 task) const {
    double* sums = out + task * width;
    const Row row = left.row(task);
    for (i32 entry = row.begin; entry < row.end; ++entry) {
      const double value = left.values ? left.values[entry] : 1;
      const Row onward = right.row(left.neighbors[entry]);
      for (i32 i : team.each(onward.begin, onward.end))
        sums[right.neighbors[i]] += right.values ? value * right.values[i] : value;
      team.sync();
    }
  }
};
KERNEL(DenseFromSparse)
