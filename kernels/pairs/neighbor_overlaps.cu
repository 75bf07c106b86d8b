// Counts the common neighbours of each link, and finds the most that each node has with any other node.
// A task is a node. It follows all its paths of two links twice: to count them, and to collect the counts.
#include "lib/rows.cuh"
#include "runtime/team_arrays.cuh"

struct NeighborOverlaps {
  Rows graph;
  i32* of_link;  // By entry.
  i32* most;     // By node.
  Scratch<i32> paths;

  template <class Visit> TEAM_FN void each_end(Team& team, Row around, Visit visit) const {
    for (i32 entry : team.each_group(around.begin, around.end)) {
      const Row onward = graph.row(graph.neighbors[entry]);
      for (i64 i : team.group().each(onward.begin, onward.end)) visit(graph.neighbors[i]);
    }
    team.sync();
  }

  TEAM_FN void run(Team& team, i64 node) const {
    i32* count = paths.of(team);
    const Row around = graph.row(node);
    each_end(team, around, [&](i32 end) { atomic_add(count + end, 1); });
    for (i32 entry : team.each(around.begin, around.end)) of_link[entry] = count[graph.neighbors[entry]];
    if (team.leads()) count[node] = 0;
    team.sync();
    i32 greatest = 0;
    each_end(team, around, [&](i32 end) { greatest = greater(greatest, atomic_min(count + end, 0)); });
    greatest = team.max(greatest);
    if (team.leads()) most[node] = greatest;
  }
};
KERNEL(NeighborOverlaps)
