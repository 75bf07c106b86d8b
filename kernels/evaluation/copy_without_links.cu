// Writes copies of networks, each without some of its links, as one block-diagonal CSR adjacency.
//
// A task is one copy. It filters the network's entries in a single pass and then finds the ends of the rows by a
// prefix sum, so the lanes have equal work even when the degrees are very uneven.
#include "lib/rows.cuh"

struct CopyWithoutLinks {
  Rows graph;
  const i32* link_of_entry;
  const i32* node_start;  // per network
  const i64* network_of;  // per task
  const bool* dropped;    // for each link of each copy
  const i64* dropped_start;
  const i64* copy_node_start;
  const i64* copy_link_start;
  i32* copy_row_end;  // zeroed
  i32* copy_neighbors;

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 first = node_start[network_of[task]], last = node_start[network_of[task] + 1];
    const i64 begin = graph.start[first], end = graph.start[last];
    const i64 node_shift = copy_node_start[task] - first, link_shift = dropped_start[task] - begin / 2;

    i64 written = 2 * copy_link_start[task];
    for (i64 entry : team.rounds(begin, end)) {
      const bool keep = entry < end && !dropped[link_of_entry[entry] + link_shift];
      i32 total, place = team.scan<i32>(keep, total);
      if (keep) copy_neighbors[written + place] = graph.neighbors[entry] + node_shift;
      // The mirror entry is dropped too, so we can count the loss in the neighbour's row, which is at hand.
      else if (entry < end) atomic_add(copy_row_end + graph.neighbors[entry] + node_shift, 1);
      written += total;
    }
    team.sync();

    i64 shift = 2 * copy_link_start[task] - begin;
    for (i64 node : team.rounds(first, last)) {
      const i32 lost = node < last ? copy_row_end[node + node_shift] : 0;
      i32 total, lost_through = team.scan(lost, total) + lost;
      if (node < last) copy_row_end[node + node_shift] = graph.start[node + 1] + shift - lost_through;
      shift -= total;
    }
  }
};
KERNEL(CopyWithoutLinks)
