// Finds whether each pair is linked, by a binary search in a row. A task is a pair. Its team is one lane, because
// the search reads too few words to divide among several.
#include "lib/rows.cuh"

struct FindLinks {
  Rows graph;
  i64 symmetric;  // Whether the shorter of the two ends' rows may be searched.
  const i32* a;
  const i32* b;
  bool* linked;

  TEAM_FN void run(Team&, i64 pair) const {
    linked[pair] = symmetric ? graph.linked(a[pair], b[pair]) : graph.has_entry(a[pair], b[pair]);
  }
};
KERNEL(FindLinks)
