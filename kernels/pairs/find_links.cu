// Finds whether each pair is linked, by a binary search in the shorter of its two rows. A task is a pair. Its team
// is one lane, because the search reads too few words to divide among several.
#include "lib/rows.cuh"

struct FindLinks {
  Rows graph;
  const i32* a;
  const i32* b;
  bool* linked;

  TEAM_FN void run(Team&, i64 pair) const { linked[pair] = graph.linked(a[pair], b[pair]); }
};
KERNEL(FindLinks)
