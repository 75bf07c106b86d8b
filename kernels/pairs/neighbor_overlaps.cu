// Counts the common neighbours of each link, and finds the most that each node has with any other node.
// A task is a node. It follows its paths of two links twice: to count them, and to collect the counts.
// If nearly all those paths pass through one hub, the hub's row is searched and not followed.
#include "lib/rows.cuh"
#include "runtime/team_arrays.cuh"

struct NeighborOverlaps {
  Rows graph;
  i32* of_link;  // By entry.
  i32* most;     // By node.
  Scratch<i32> paths;

  static constexpr i32 kNoHub = -1;

  TEAM_FN i32 hub_among(Team& team, Row around) const {
    constexpr i64 kSearchCost = 8;  // One search takes as long as following this many paths.
    i64 volume = 0, longest = 0;    // The second has a row's length above its node.
    for (i32 entry : team.each(around.begin, around.end)) {
      const i64 degree = graph.degree(graph.neighbors[entry]);
      volume += degree, longest = greater(longest, degree << 32 | graph.neighbors[entry]);
    }
    volume = team.sum(volume), longest = team.max(longest);
    return (longest >> 32) > kSearchCost * (volume - (longest >> 32) + 1) ? i32(longest) : kNoHub;
  }

  template <class Visit> TEAM_FN void each_end(Team& team, Row around, i32 hub, Visit visit) const {
    for (i32 entry : team.each_group(around.begin, around.end)) {
      if (graph.neighbors[entry] == hub) continue;
      const Row onward = graph.row(graph.neighbors[entry]);
      for (i64 i : team.group().each(onward.begin, onward.end)) visit(graph.neighbors[i]);
    }
    team.sync();
  }

  TEAM_FN void run(Team& team, i64 node) const {
    i32* count = paths.of(team);
    const Row around = graph.row(node);
    const i32 hub = hub_among(team, around);
    const auto through_hub = [&](i32 end) { return hub != kNoHub && end != node && graph.linked(hub, end); };
    each_end(team, around, hub, [&](i32 end) { atomic_add(count + end, 1); });
    for (i32 entry : team.each(around.begin, around.end))
      of_link[entry] = count[graph.neighbors[entry]] + through_hub(graph.neighbors[entry]);
    if (team.leads()) count[node] = 0;
    team.sync();
    i32 greatest = hub != kNoHub;
    each_end(team, around, hub,
             [&](i32 end) { greatest = greater(greatest, atomic_min(count + end, 0) + through_hub(end)); });
    greatest = team.max(greatest);
    if (team.leads()) most[node] = greatest;
  }
};
KERNEL(NeighborOverlaps)
