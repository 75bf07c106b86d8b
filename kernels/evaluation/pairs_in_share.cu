// Finds which of some unlinked pairs (a, b) belong to a random share of all the unlinked pairs.
//
// The shuffle that draws the share can be run backwards, so a pair's position in the draw follows from its number,
// and the share is never listed. A task is a tile of pairs.
#include "evaluation/unlinked_share.cuh"
#include "runtime/team_arrays.cuh"

struct PairsInShare {
  UnlinkedShare share;
  const i32* a;
  const i32* b;
  i64 n_pairs;
  OnChip<i64> tile;  // the numbers of one task's pairs, and then their positions
  bool* inside;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 first = task * tile.length, count = lesser(tile.length, n_pairs - first);
    i64* numbers = tile.of(team, count);
    for (i64 i : team.each(0, count)) {
      const i32 u = a[first + i], v = b[first + i];
      numbers[i] = share.number(u, v, lower_bound(share.graph.neighbors, share.first_later[u], share.graph.start[u + 1], v));
    }
    share.order().write_each<true>(team, count, numbers, [numbers](i64 i) { return numbers[i]; });
    for (i64 i : team.each(0, count)) inside[first + i] = numbers[i] < share.size;
  }
};
KERNEL(PairsInShare)
