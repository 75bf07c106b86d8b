// Writes copies of networks, each without some of its links, as one block-diagonal CSR adjacency.
// A task is one piece of one copy.
#include "evaluation/filter_rows.cuh"
#include "lib/rows.cuh"

struct CopyWithoutLinks : FilterRows {
  Rows graph;
  const i32* link_of_entry;
  const i32* node_start;  // per network
  const i64* network_of;  // per copy
  const bool* dropped;    // for each link of each copy
  const i64* dropped_start;
  const i64* copy_node_start;
  const i64* copy_link_start;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 copy = pieces.segment(task);
    const Range nodes{node_start[network_of[copy]], node_start[network_of[copy] + 1]};
    const Range output{2 * copy_link_start[copy], 2 * copy_link_start[copy + 1]};
    const i64 link_shift = dropped_start[copy] - graph.start[nodes.begin] / 2;
    filter(team, task, graph.start, graph.neighbors, nodes, copy_node_start[copy] - nodes.begin, output,
           [&](i64 entry) { return !dropped[link_of_entry[entry] + link_shift]; });
  }
};
KERNEL(CopyWithoutLinks)
