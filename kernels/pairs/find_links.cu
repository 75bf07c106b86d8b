// Whether each pair is linked, by a binary search in the shorter of its two rows. A lane per pair:
// the search reads a few words, which lanes could not share.
#include "lib/rows.cuh"

struct FindLinks {
  Rows graph;
  const i32* a;
  const i32* b;
  bool* linked;

  TEAM_FN void run(Team&, i64 pair) const {
    const i32 u = a[pair], v = b[pair];
    const bool u_shorter = graph.degree(u) < graph.degree(v);
    const i32 row = u_shorter ? u : v;
    linked[pair] = contains(graph.neighbors, graph.start[row], graph.start[row + 1], u_shorter ? v : u);
  }
};
KERNEL(FindLinks)
