// For each source, counts the nodes with a higher id that share a neighbour with it but are not linked to it.
//
// A task is one source. The team keeps a bitmap of the source's graph, marks the source's neighbours, and then
// counts the unmarked nodes that two-link walks reach. This gives the count without listing the pairs.
#include "lib/rows.cuh"
#include "runtime/team_arrays.cuh"

struct OpenPairs {
  Rows graph;
  const i32* sources;
  const i32* graph_end;  // per source: the first node of the next graph
  i64* open;
  Scratch<u32> seen;  // a bit per node of the largest graph

  // Calls visit(neighbour - source) for each neighbour of `node` whose id is above the source's.
  template <class Lanes, class Visit>
  TEAM_FN void later_neighbors(const Lanes& lanes, i32 node, i32 source, Visit visit) const {
    const i32 end = graph.start[node + 1];
    for (i64 at : lanes.each(lower_bound(graph.neighbors, graph.start[node], end, source + 1), end))
      visit(u32(graph.neighbors[at] - source));
  }

  template <class Visit> TEAM_FN void two_links_on(Team& team, i32 source, Visit visit) const {
    for (i64 at : team.each_group(graph.start[source], graph.start[source + 1]))
      later_neighbors(team.group(), graph.neighbors[at], source, visit);
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 source = sources[task];
    const i64 words = (graph_end[task] - source) / 32 + 1;
    u32* bits = seen.of(team, words);
    const auto is_new = [&](u32 place) { return ~atomic_or(bits + place / 32, 1u << place % 32) >> place % 32 & 1; };
    const auto forget = [&](u32 place) { atomic_min(bits + place / 32, 0); };

    later_neighbors(team, source, source, is_new);
    team.sync();
    i64 found = 0, visits = 0;
    two_links_on(team, source, [&](u32 place) { found += is_new(place), visits++; });
    found = team.sum(found);
    if (team.leads()) open[task] = found;

    const bool sweep = words < 16 * team.sum(visits);  // Clearing 16 words in a row takes about as long as one visit.
    team.sync();
    if (sweep) {
      for (i64 word : team.each(0, words)) bits[word] = 0;
    } else {
      later_neighbors(team, source, source, forget);
      two_links_on(team, source, forget);
    }
  }
};
KERNEL(OpenPairs)
