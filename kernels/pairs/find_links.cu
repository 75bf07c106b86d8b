// Whether each pair is linked, by a binary search in the shorter of its two rows. A lane per pair:
// the search reads a few words, which lanes could not share.
#include "runtime/team.cuh"

struct FindLinks {
  const i32* row_start;
  const i32* neighbors;
  const i32* a;
  const i32* b;
  bool* linked;

  TEAM_FN void run(Team&, i64 pair) const {
    const i32 u = a[pair], v = b[pair];
    const bool u_shorter = row_start[u + 1] - row_start[u] < row_start[v + 1] - row_start[v];
    const i32 row = u_shorter ? u : v;
    linked[pair] = contains(neighbors, row_start[row], row_start[row + 1], u_shorter ? v : u);
  }
};
KERNEL(FindLinks)
