// Merges a node's row with the changes to it, into a timeline. A change to a link removes it, and a
// change to any other pair adds it. Every change has a slot, so removals leave slots that are never used.
#include "timeline.cuh"

struct MergeChanges {
  const i32* row_start;
  const i32* neighbors;
  const i64* change_start;  // per node
  const i64* changes;       // sorted; from the top: the node, the other end less the node plus `span`, the level
  i64 span;
  i64 offset_bits;
  i64 level_bits;
  i32* entries;
  u8* life;

  TEAM_FN void run(Team&, i64 node) const {
    i64 own = row_start[node], change = change_start[node], at = own + change;
    const i64 own_end = row_start[node + 1], change_end = change_start[node + 1];
    while (own < own_end && change < change_end) {
      const i32 kept = neighbors[own], changed = other_end(node, change);
      const bool from_own = kept <= changed, from_change = changed <= kept;
      entries[at] = lesser(kept, changed);
      life[at++] = (level(change) | (kNever & -u8(!from_change))) + kArrives * !from_own;
      own += from_own, change += from_change;
    }
    for (; own < own_end; ++own, ++at) entries[at] = neighbors[own], life[at] = kNever;
    for (; change < change_end; ++change, ++at) entries[at] = other_end(node, change), life[at] = kArrives + level(change);
    for (; at < own_end + change_end; ++at) entries[at] = 0, life[at] = 0;
  }

  TEAM_FN i32 other_end(i64 node, i64 change) const {
    return i32((changes[change] >> level_bits & ((i64(1) << offset_bits) - 1)) + node - span);
  }
  TEAM_FN u8 level(i64 change) const { return u8(changes[change] & ((1 << level_bits) - 1)); }
};
KERNEL(MergeChanges)
