// Merges a node's row with the changes to it, into a timeline: entries with a byte each, whose bit i
// says whether the entry is there at level i. A change toggles its pair from its level on.
// Every change has a slot; those that are left over are never there.
#include "lib/rows.cuh"

struct MergeChanges {
  Rows graph;
  const i64* change_start;  // per node
  const i64* changes;       // sorted; from the top: the node, the other end less the node plus `span`, 3 bits of level
  i64 span;
  i64 offset_bits;
  i32* entries;
  u8* life;

  TEAM_FN void run(Team&, i64 node) const {
    i64 own = graph.start[node], change = change_start[node], at = own + change;
    const i64 own_end = graph.start[node + 1], change_end = change_start[node + 1];
    i32 previous = -1;
    u8 present = 0;
    // A link comes before the changes to it, and they overwrite its slot.
    while (change < change_end) {
      const i32 changed = i32((changes[change] >> 3 & ((i64(1) << offset_bits) - 1)) + node - span);
      const i32 kept = own < own_end ? graph.neighbors[own] : changed + 1, next = lesser(kept, changed);
      const bool is_own = kept <= changed, again = next == previous;
      at -= again;
      present = (present & -u8(again)) ^ u8(0xFF << (changes[change] & 7 & -i64(!is_own)));
      entries[at] = previous = next;
      life[at++] = present;
      own += is_own, change += !is_own;
    }
    for (; own < own_end; ++own, ++at) entries[at] = graph.neighbors[own], life[at] = 0xFF;
    for (; at < own_end + change_end; ++at) entries[at] = 0, life[at] = 0;
  }
};
KERNEL(MergeChanges)
