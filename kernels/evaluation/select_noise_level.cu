// Writes the CSR adjacency of each member of a batch at one level of noise, from the entries that merge_changes.cu
// made. It keeps the entries whose bit for that level is set, and needs no sort. A task is one piece of one member.
#include "evaluation/filter_rows.cuh"

struct SelectNoiseLevel : FilterRows {
  const i64* slot_start;  // per node
  const i32* entries;
  const u8* present_at;
  const i32* node_start;  // per member, as are the next two
  const u8* level;
  const i64* link_start;  // of the graphs that are made

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 member = pieces.segment(task);
    const Range nodes{node_start[member], node_start[member + 1]};
    const Range output{2 * link_start[member], 2 * link_start[member + 1]};
    const u8 now = level[member];
    filter(team, task, slot_start, entries, nodes, 0, output, [&](i64 slot) { return bool(present_at[slot] >> now & 1); });
  }
};
KERNEL(SelectNoiseLevel)
