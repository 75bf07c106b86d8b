// Turns numbers into unlinked pairs, so that drawing distinct numbers draws distinct pairs, with no rejection
// however dense the graph. Pairs (a, b), a < b, are numbered in order; one with node weights takes up
// w_a * w_b numbers. A lane per pair: three binary searches, which lanes could not share.
#include "random.cuh"

struct UnlinkedPairs {
  const i32* row_start;
  const i32* neighbors;
  const i32* node_start;        // per network
  const i64* numbers_before;    // per node: taken up by the pairs of earlier nodes
  const i32* first_partner;     // per node: the least b that it may pair with
  const i32* first_later;       // per node: the entry of its first neighbour from there on
  const i64* weight_before;     // running totals over the nodes; null if every weight is 1
  const i64* neighbors_before;  // and over the entries' neighbours
  const i64* network_of;        // per copy
  const i64* copy_node_start;
  const u64* stream;
  const i64* first_draw;
  const i64* share;  // null: draws go in random order. Else in node order, with a = -1 unless among the first so many
  const i64* start;  // of each copy's pairs
  i64 n_copies;
  i32* a;
  i32* b;

  TEAM_FN i64 weight(i64 node) const { return weight_before ? weight_before[node] : node; }
  TEAM_FN i64 linked_weight(i64 entry) const { return weight_before ? neighbors_before[entry] : entry; }

  TEAM_FN void run(Team&, i64 pair) const {
    const i64 copy = lower_bound(start, 0LL, n_copies, pair + 1) - 1;
    const i32 first = node_start[network_of[copy]], last = node_start[network_of[copy] + 1];
    const i64 n_numbers = numbers_before[last] - numbers_before[first];
    const Shuffle shuffle(stream[copy], n_numbers);
    i64 number = first_draw[copy] + pair - start[copy];
    if (!share) number = shuffle.at(number);
    else if (share[copy] < n_numbers && shuffle.position_of(number) >= share[copy]) {
      a[pair] = b[pair] = -1;
      return;
    }
    number += numbers_before[first];

    const i32 u = lower_bound(numbers_before, first, last, number + 1) - 1;
    number -= numbers_before[u];
    if (weight_before) number /= weight(u + 1) - weight(u);
    // With its neighbours taken out, u's partners are numbered without gaps; put back those before this one.
    const i64 offset = weight(first_partner[u]) + number - linked_weight(first_later[u]);
    i64 entry = first_later[u];
    for (i64 end = row_start[u + 1]; entry < end;) {
      const i64 middle = (entry + end) / 2;
      if (weight(neighbors[middle]) <= offset + linked_weight(middle)) entry = middle + 1;
      else end = middle;
    }
    const i64 target = offset + linked_weight(entry);
    const i32 v = weight_before ? lower_bound(weight_before, first, last, target + 1) - 1 : target;
    a[pair] = u - first + copy_node_start[copy];
    b[pair] = v - first + copy_node_start[copy];
  }
};
KERNEL(UnlinkedPairs)
