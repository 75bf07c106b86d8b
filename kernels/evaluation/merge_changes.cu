// Merges each node's row with the changes that noise makes to it, so that one array describes every level.
//
// Each entry gets a byte in `present_at`, whose bit i says whether the link exists at level i. A change toggles the
// bits of its pair from its own level upwards. A row has a slot for each link and each change, and slots that are
// left over get the byte 0. A task is one node.
#include "lib/rows.cuh"

struct MergeChanges {
  Rows graph;
  const i64* change_start;  // per node
  // Sorted keys. From the highest bits down: the node, (other end - node + span), and 3 bits of level.
  const i64* changes;
  i64 span;
  i64 offset_bits;
  i32* entries;
  u8* present_at;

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
      present_at[at++] = present;
      own += is_own, change += !is_own;
    }
    for (; own < own_end; ++own, ++at) entries[at] = graph.neighbors[own], present_at[at] = 0xFF;
    for (; at < own_end + change_end; ++at) entries[at] = 0, present_at[at] = 0;
  }
};
KERNEL(MergeChanges)
