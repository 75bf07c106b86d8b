// Writes unlinked pairs of copies of networks, in a random order or in node order.
//
// Each node a has a range of partners b, less those in its row of `graph`. These pairs are numbered in order, and
// binary searches turn a number into its pair. Distinct numbers thus give distinct pairs with no rejection, however
// dense the graph is. With node factors, a pair owns source_factor[a] * factor[b] numbers. A task is a tile of
// pairs. In node order, a lane's next pair is usually in the same row as its last, which saves a search.
#include "lib/rows.cuh"
#include "runtime/random.cuh"
#include "runtime/team_arrays.cuh"

struct UnlinkedPairs {
  Rows graph;
  const i32* node_start;        // per network
  const i64* numbers_before;    // per node: the numbers that the pairs of earlier nodes own
  const i32* first_partner;     // per node: the least b that it may pair with
  const i32* first_later;       // per node: the entry of its first neighbour from there on
  const i32* source_factor;     // per node; this and the next two are null if every factor is 1
  const i64* factor_before;     // running totals of the partners' factors
  const i64* neighbors_before;  // running totals of the neighbours' factors, entry by entry
  const i64* network_of;        // per copy
  const i64* copy_node_start;
  const u64* stream;
  const i64* first_draw;
  // If this is null, pairs are written in random order. Otherwise they are written in node order, and a is -1 for a
  // pair that is not among the first share[copy] of the random order.
  const i64* share;
  const i64* start;  // of each copy's pairs
  i64 n_copies;
  OnChip<i64> tile;  // the shuffled numbers of one task's pairs
  i32* a;
  i32* b;

  TEAM_FN i64 factors_before(i64 node) const { return factor_before ? factor_before[node] : node; }
  TEAM_FN i64 linked_factors_before(i64 entry) const { return factor_before ? neighbors_before[entry] : entry; }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 begin = task * tile.length, end = lesser(begin + tile.length, start[n_copies]);
    for (i64 copy = lower_bound(start, 0LL, n_copies, begin + 1) - 1; start[copy] < end; ++copy)
      write_pairs(team, copy, greater(begin, start[copy]), lesser(end, start[copy + 1]));
  }

  TEAM_FN void write_pairs(Team& team, i64 copy, i64 begin, i64 end) const {
    const i32 first = node_start[network_of[copy]], last = node_start[network_of[copy] + 1];
    const i64 base = numbers_before[first], n_numbers = numbers_before[last] - base;
    const i64 draw = first_draw[copy] + begin - start[copy], node_shift = copy_node_start[copy] - first;
    const Shuffle shuffle(stream[copy], n_numbers);
    const bool filters = share && share[copy] < n_numbers;
    i64* shuffled = tile.of(team, end - begin);
    if (!share) shuffle.write(team, draw, end - begin, shuffled);
    if (filters) shuffle.write<true>(team, draw, end - begin, shuffled);

    i32 u = first;
    for (i64 i : team.each(0, end - begin)) {
      a[begin + i] = -1;
      if (filters && shuffled[i] >= share[copy]) continue;
      const i64 number = base + (share ? draw + i : shuffled[i]);
      if (!share || number >= numbers_before[u + 1]) u = lower_bound(numbers_before, first, last, number + 1) - 1;
      a[begin + i] = u + node_shift;
      b[begin + i] = partner(u, number - numbers_before[u], first, last) + node_shift;
    }
  }

  // Returns the partner of u that owns `number`. The numbering skips u's neighbours, so we search for how many of
  // them come before the partner, and add their share back.
  TEAM_FN i32 partner(i32 u, i64 number, i32 first, i32 last) const {
    if (factor_before) number /= source_factor[u];
    const i64 offset = factors_before(first_partner[u]) + number - linked_factors_before(first_later[u]);
    i64 entry = first_later[u];
    for (i64 length = graph.start[u + 1] - entry; length > 0; length /= 2) {
      const i64 probe = entry + (length - 1) / 2;
      entry += factors_before(graph.neighbors[probe]) <= offset + linked_factors_before(probe) ? length - length / 2 : 0;
    }
    const i64 target = offset + linked_factors_before(entry);
    return factor_before ? lower_bound(factor_before, first, last, target + 1) - 1 : target;
  }
};
KERNEL(UnlinkedPairs)
