// Writes the CSR adjacency of each member of a batch at one level of noise, from the entries that merge_changes.cu
// made.
//
// A task is one member. It keeps the entries whose bit for that level is set. That is a single pass with no sort,
// and the lanes have equal work even when the degrees are very uneven.
#include "runtime/team.cuh"

struct SelectNoiseLevel {
  const i64* slot_start;  // per node
  const i32* entries;
  const u8* present_at;
  const i32* node_start;  // per task, as are the next two
  const u8* level;
  const i64* link_start;  // of the graphs that are made
  i32* kept_before;       // working space, one per slot and one more per task
  i32* row_end;
  i32* neighbors;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 first = node_start[task], last = node_start[task + 1], end = slot_start[last];
    const i32 full = i32(2 * link_start[task + 1]);
    const u8 now = level[task];
    i32* before = kept_before + task;
    i32 written = i32(2 * link_start[task]);
    for (i64 slot : team.rounds(slot_start[first], end)) {
      const bool keep = slot < end && present_at[slot] >> now & 1;
      i32 total, place = written + team.scan<i32>(keep, total);
      // The CPU also writes an unwanted entry, and then overwrites it, since the branch would be unpredictable.
      if (GPU_TEAMS ? keep : place < full) neighbors[place] = entries[slot];
      if (slot < end) before[slot] = place;
      written += total;
    }
    if (team.leads()) before[end] = full;
    team.sync();
    for (i64 node : team.each(first, last)) row_end[node] = before[slot_start[node + 1]];
  }
};
KERNEL(SelectNoiseLevel)
