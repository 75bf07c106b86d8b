// Degree-preserving swaps: a-b and c-d become a-d and c-b. A task is one copy of one network, and one
// lane does it, since each swap depends on those before.
//
// A link is swapped once at most, and a new link is one that neither the whole network nor an earlier
// swap has. So every swap changes exactly two links, and none brings back a hidden one.
#include "random.cuh"

struct SwapLinks {
  const i32* row_start;  // of the whole networks
  const i32* neighbors;
  const i32* link_a;  // of the copies, which lack the hidden links
  const i32* link_b;
  const i64* link_start;  // per task, as are the next five
  const i64* node_shift;  // from a copy's ids to its network's
  const bool* two_sided;
  const u64* stream;
  const i64* change_start;  // room for twice the swaps wanted
  const i64* table_start;   // a power of two of slots, at least twice that room
  u64* table;               // zeroed: a hash set of the new links
  i32* unswapped;           // working space, one per link
  i32* removed;             // positions among the copy's links
  i32* added_a;
  i32* added_b;
  i64* n_changed;
  i64 most_failures;  // in a row, after which there is taken to be no swap left

  TEAM_FN void run(Team&, i64 task) const {
    const i32 *first_end = link_a + link_start[task], *second_end = link_b + link_start[task];
    i32* pool = unswapped + link_start[task];
    u32 n_left = link_start[task + 1] - link_start[task];
    for (u32 link = 0; link < n_left; ++link) pool[link] = link;
    i64 at = change_start[task], failures = 0;
    for (u64 draw = 0; at < change_start[task + 1] && failures < most_failures; draw += 3, ++failures) {
      const u32 one = random_below(stream[task], draw, n_left), other = random_below(stream[task], draw + 1, n_left);
      const bool turned = !two_sided[task] && random_below(stream[task], draw + 2, 2);
      const i32 a = first_end[pool[one]], b = second_end[pool[one]];
      const i32 c = (turned ? second_end : first_end)[pool[other]], d = (turned ? first_end : second_end)[pool[other]];
      if (!is_new(task, a, d) || !is_new(task, c, b)) continue;
      record(task, at++, pool[one], a, d);
      record(task, at++, pool[other], c, b);
      pool[greater(one, other)] = pool[--n_left];
      pool[lesser(one, other)] = pool[--n_left];
      failures = -1;
    }
    n_changed[task] = at - change_start[task];
  }

  // Drawing one link twice, or two that share a node, gives a loop or a link that exists.
  TEAM_FN bool is_new(i64 task, i32 u, i32 v) const {
    const i64 row = u + node_shift[task];
    return u != v && !contains(neighbors, row_start[row], row_start[row + 1], i32(v + node_shift[task])) &&
           !*slot_of(task, key_of(u, v));
  }

  TEAM_FN void record(i64 task, i64 at, i32 link, i32 u, i32 v) const {
    removed[at] = link;
    added_a[at] = lesser(u, v);
    added_b[at] = greater(u, v);
    *slot_of(task, key_of(u, v)) = key_of(u, v);
  }

  TEAM_FN static u64 key_of(i32 u, i32 v) { return u64(lesser(u, v)) << 32 | u32(greater(u, v)); }

  // The key's slot, or the empty one where it would go.
  TEAM_FN u64* slot_of(i64 task, u64 key) const {
    u64* slots = table + table_start[task];
    const u64 mask = table_start[task + 1] - table_start[task] - 1;
    u64 slot = key * 0x9E3779B97F4A7C15ull >> 32 & mask;
    while (slots[slot] && slots[slot] != key) slot = (slot + 1) & mask;
    return slots + slot;
  }
};
KERNEL(SwapLinks)
