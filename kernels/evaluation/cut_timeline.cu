// The graphs of a timeline (merge_changes.cu) at one level each, as a CSR adjacency. A task is a member
// of the batch. It filters the entries in one pass, whatever the lengths of the rows.
#include "runtime/team.cuh"

struct CutTimeline {
  const i64* slot_start;  // per node
  const i32* entries;
  const u8* life;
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
      const bool keep = slot < end && life[slot] >> now & 1;
      i32 total, place = written + team.scan<i32>(keep, total);
      // The CPU writes an unwanted entry too, and then over it: no predictor could guess the branch.
      if (GPU_TEAMS ? keep : place < full) neighbors[place] = entries[slot];
      if (slot < end) before[slot] = place;
      written += total;
    }
    if (team.leads()) before[end] = full;
    team.sync();
    for (i64 node : team.each(first, last)) row_end[node] = before[slot_start[node + 1]];
  }
};
KERNEL(CutTimeline)
