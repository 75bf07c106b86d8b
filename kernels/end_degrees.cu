// The degrees of each pair's ends, as the floats that formulas want: one pass, where arrays take four.
#include "rows.cuh"

struct EndDegrees {
  const i32* row_start;
  const i32* a;
  const i32* b;
  double* degree_a;
  double* degree_b;

  TEAM_FN void run(Team&, i64 pair) const {
    degree_a[pair] = Row(row_start, a[pair]).size();
    degree_b[pair] = Row(row_start, b[pair]).size();
  }
};
KERNEL(EndDegrees)
