// Makes degree-preserving swaps (Maslov & Sneppen), and lists the links that each removes and adds. Two random
// links a-b and c-d become a-d and c-b, unless that would make a self-loop, an existing link or a hidden link. A
// task is one copy of one network. Arcs are swapped likewise, from a to b, which keeps the in- and out-degrees.
//
// A swap may depend on any earlier swap, but seldom on the last few. So the lanes try the next draws together, and
// keep those before the first draw that read something which an earlier lane changes. The result is exactly that of
// a single lane, and a round makes about √M swaps in a graph of M links.
#include "lib/rows.cuh"
#include "runtime/random.cuh"
#include "runtime/team_arrays.cuh"

// What a swap changes: the positions of its two links, and hashes of the pairs that it adds and removes. Hashes
// that collide only end a round early.
struct Footprint {
  u32 links[2], added[2], removed[2];

  TEAM_FN bool conflicts_with(const Footprint& earlier) const {
    bool conflict = false;
    for (int mine = 0; mine < 2; ++mine)
      for (int its = 0; its < 2; ++its)
        conflict |= (links[mine] == earlier.links[its]) | (added[mine] == earlier.added[its]) |
                 (added[mine] == earlier.removed[its]);
    return conflict;
  }
};
static_assert(sizeof(Footprint) == 24);

struct SwapLinks {
  Rows graph;  // the whole networks' out rows, hidden links included
  i64 directed;
  i32* link_a;  // the copies' links, which are swapped in place
  i32* link_b;
  const i64* link_start;  // per task, as are the next five
  const i64* node_shift;  // from a copy's ids to its network's
  const i64* second_side;  // the first node of a bipartite copy's second side, or else 0
  const u64* stream;
  const i64* change_start;  // Each task has capacity for two changes per wanted swap.
  const i64* table_start;   // Each task's slots are a power of two, and over three times that capacity.
  u64* table;               // A zeroed hash set of changed pairs. Bit 0 is set after an odd number of changes.
  i32* removed_a;
  i32* removed_b;
  i32* added_a;
  i32* added_b;
  i64* n_changed;
  OnChip<Footprint> footprints;  // one per lane
  i64 most_failures;  // The task ends after this many refused draws in a row. It is at least the team's size.

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 first = link_start[task], end = change_start[task + 1];
    const u32 n_links = link_start[task + 1] - first;
    Footprint* tried = footprints.of(team, team.size());
    i64 at = change_start[task], failures = 0;
    for (u64 draw = 3 * team.lane(); at < end && failures < most_failures;) {
      const u32 one = random_below(stream[task], draw, n_links), other = random_below(stream[task], draw + 1, n_links);
      const bool reversed = !directed && !second_side[task] && random_below(stream[task], draw + 2, 2);
      const i32 a = link_a[first + one], b = link_b[first + one];
      const i32 c = (reversed ? link_b : link_a)[first + other], d = link_a[first + other] ^ link_b[first + other] ^ c;
      const bool keeps_sides = (a < second_side[task]) == (c < second_side[task]);
      const bool allowed = keeps_sides && is_free(task, a, d) && is_free(task, c, b);

      i32 n_allowed;
      const i32 before = team.scan<i32>(allowed, n_allowed);
      const Footprint own{{one, other}, {digest(a, d), digest(c, b)}, {digest(a, b), digest(c, d)}};
      if (GPU_TEAMS && allowed) tried[before] = own;
      team.sync();
      bool discarded = before == 0 && failures + team.lane() >= most_failures;
      for (i32 earlier = 0; earlier < before; ++earlier) discarded |= own.conflicts_with(tried[earlier]);
      const i32 n_draws = team.min(discarded ? team.lane() : team.size());

      const bool swaps = allowed && team.lane() < n_draws && at + 2 * before < end;
      if (swaps) {
        move(task, at + 2 * before, first + one, a, d);
        move(task, at + 2 * before + 1, first + other, c, b);
      }
      team.sync();
      const i32 last_to_swap = team.max(swaps ? team.lane() : -1);
      failures = last_to_swap < 0 ? failures + n_draws : n_draws - 1 - last_to_swap;
      at += 2 * team.sum<i32>(swaps), draw += 3 * n_draws;
    }
    if (team.leads()) n_changed[task] = at - change_start[task];
  }

  // Whether u-v may be added. This also refuses a draw of one link twice, or of two links that share a node.
  TEAM_FN bool is_free(i64 task, i32 u, i32 v) const {
    const i64 row = u + node_shift[task];
    const bool in_network = contains(graph.neighbors, graph.start[row], graph.start[row + 1], i32(v + node_shift[task]));
    return u != v && in_network == has_changed(task, key_of(u, v));
  }

  TEAM_FN void move(i64 task, i64 at, i64 link, i32 u, i32 v) const {
    toggle(task, key_of(removed_a[at] = link_a[link], removed_b[at] = link_b[link]));
    toggle(task, key_of(u, v));
    added_a[at] = link_a[link] = first_end(u, v);
    added_b[at] = link_b[link] = u ^ v ^ first_end(u, v);
  }

  TEAM_FN i32 first_end(i32 u, i32 v) const { return directed ? u : lesser(u, v); }
  TEAM_FN u64 key_of(i32 u, i32 v) const { return u64(first_end(u, v)) << 32 | u64(u ^ v ^ first_end(u, v)) << 1; }
  TEAM_FN static u32 digest(u64 key) { return key * 0x9E3779B97F4A7C15ull >> 32; }
  TEAM_FN u32 digest(i32 u, i32 v) const { return digest(key_of(u, v)); }

  // Probes linearly, and returns the first slot for which read(slot) gives the key or is empty.
  template <class Read> TEAM_FN u64* slot_of(i64 task, u64 key, Read read) const {
    u64* slots = table + table_start[task];
    const u64 mask = table_start[task + 1] - table_start[task] - 1;
    for (u64 slot = digest(key) & mask;; slot = (slot + 1) & mask)
      if (const u64 found = read(slots + slot); !found || (found | 1) == (key | 1)) return slots + slot;
  }

  TEAM_FN bool has_changed(i64 task, u64 key) const {
    return *slot_of(task, key, [](const u64* slot) { return *slot; }) & 1;
  }

  // No two lanes of a round have the same key, but they may want the same empty slot.
  TEAM_FN void toggle(i64 task, u64 key) const {
    atomic_xor(slot_of(task, key, [&](u64* slot) { return atomic_cas(slot, 0ull, key); }), 1);
  }
};
KERNEL(SwapLinks)
