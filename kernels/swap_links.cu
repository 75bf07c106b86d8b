// Degree-preserving swaps (Maslov & Sneppen): two links a-b and c-d, drawn at random, become a-d and
// c-b, unless that makes a loop, a link that is there, or a hidden link. A task is one copy of one
// network, and one lane does it, since each swap depends on those before.
#include "random.cuh"

struct SwapLinks {
  const i32* row_start;  // of the whole networks, hidden links included
  const i32* neighbors;
  i32* link_a;  // the copies' links, which are swapped in place
  i32* link_b;
  const i64* link_start;  // per task, as are the next five
  const i64* node_shift;  // from a copy's ids to its network's
  const bool* two_sided;
  const u64* stream;
  const i64* change_start;  // room for twice the swaps wanted
  const i64* table_start;   // a power of two of slots, above three times that room
  u64* table;               // zeroed: a hash set of the pairs that have changed, with a bit for "an odd number of times"
  i32* removed_a;
  i32* removed_b;
  i32* added_a;
  i32* added_b;
  i64* n_changed;
  i64 most_failures;  // in a row, after which there is taken to be no swap left

  TEAM_FN void run(Team&, i64 task) const {
    const i64 first = link_start[task];
    const u32 n_links = link_start[task + 1] - first;
    i64 at = change_start[task], failures = 0;
    for (u64 draw = 0; at < change_start[task + 1] && failures < most_failures; draw += 3, ++failures) {
      const i64 one = first + random_below(stream[task], draw, n_links);
      const i64 other = first + random_below(stream[task], draw + 1, n_links);
      const bool turned = !two_sided[task] && random_below(stream[task], draw + 2, 2);
      const i32 a = link_a[one], b = link_b[one];
      const i32 c = (turned ? link_b : link_a)[other], d = link_a[other] ^ link_b[other] ^ c;
      if (!is_free(task, a, d) || !is_free(task, c, b)) continue;
      move(task, at++, one, a, d);
      move(task, at++, other, c, b);
      failures = -1;
    }
    n_changed[task] = at - change_start[task];
  }

  // Drawing one link twice, or two that share a node, gives a loop or a link that is there.
  TEAM_FN bool is_free(i64 task, i32 u, i32 v) const {
    const i64 row = u + node_shift[task];
    const bool in_network = contains(neighbors, row_start[row], row_start[row + 1], i32(v + node_shift[task]));
    return u != v && in_network == bool(*slot_of(task, key_of(u, v)) & 1);
  }

  TEAM_FN void move(i64 task, i64 at, i64 link, i32 u, i32 v) const {
    toggle(task, key_of(removed_a[at] = link_a[link], removed_b[at] = link_b[link]));
    toggle(task, key_of(u, v));
    added_a[at] = link_a[link] = lesser(u, v);
    added_b[at] = link_b[link] = greater(u, v);
  }

  TEAM_FN void toggle(i64 task, u64 key) const {
    u64* slot = slot_of(task, key);
    *slot = (*slot | key) ^ 1;
  }

  TEAM_FN static u64 key_of(i32 u, i32 v) { return u64(lesser(u, v)) << 32 | u64(greater(u, v)) << 1; }

  // The key's slot, or the empty one where it would go.
  TEAM_FN u64* slot_of(i64 task, u64 key) const {
    u64* slots = table + table_start[task];
    const u64 mask = table_start[task + 1] - table_start[task] - 1;
    u64 slot = key * 0x9E3779B97F4A7C15ull >> 32 & mask;
    while (slots[slot] && (slots[slot] | 1) != (key | 1)) slot = (slot + 1) & mask;
    return slots + slot;
  }
};
KERNEL(SwapLinks)
