// Sets the marks that hubs.cuh describes: for each node, a bit for each hub that it is linked to. A task is a node.
#include "lib/rows.cuh"

struct MarkHubs {
  Rows graph;
  const i32* number;  // -1 for a node that is not a hub.
  i64 words;
  u32* marks;  // They must start as zeros.

  TEAM_FN void run(Team& team, i64 node) const {
    const Row row = graph.row(node);
    for (i64 i : team.each(row.begin, row.end))
      if (const i32 hub = number[graph.neighbors[i]]; hub >= 0)
        atomic_or(marks + node * words + (hub >> 5), 1u << (hub & 31));
  }
};
KERNEL(MarkHubs)
