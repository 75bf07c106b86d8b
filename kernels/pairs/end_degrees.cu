// Writes the degrees of each pair's ends as doubles, raised to at least `least`. Array code would take four passes.
#include "lib/rows.cuh"

struct EndDegrees {
  Rows graph;
  const i32* a;
  const i32* b;
  double least;
  double* degree_a;
  double* degree_b;

  TEAM_FN void run(Team&, i64 pair) const {
    degree_a[pair] = greater<double>(graph.degree(a[pair]), least);
    degree_b[pair] = greater<double>(graph.degree(b[pair]), least);
  }
};
KERNEL(EndDegrees)
