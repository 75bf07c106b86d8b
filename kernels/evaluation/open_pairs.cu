// For each source, how many later nodes are two links away and not one: its open triangles, each pair
// counted once. The team keeps a bit per node of the source's graph.
#include "lib/rows.cuh"

struct OpenPairs {
  Rows graph;
  const i32* sources;
  const i32* graph_end;  // per source: the first node of the next graph
  i64* open;

  // Calls visit(place) for each neighbour of `node` after `source`, by its place among the later nodes.
  template <class Lanes, class Visit> TEAM_FN void later_neighbors(const Lanes& lanes, i32 node, i32 source, Visit visit) const {
    const i32 end = graph.start[node + 1];
    for (i64 at : lanes.each(lower_bound(graph.neighbors, graph.start[node], end, source + 1), end)) visit(u32(graph.neighbors[at] - source));
  }

  template <class Visit> TEAM_FN void two_links_on(Team& team, i32 source, Visit visit) const {
    for (i64 at : team.each_group(graph.start[source], graph.start[source + 1]))
      later_neighbors(team.group(), graph.neighbors[at], source, visit);
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 source = sources[task];
    u32* seen = team.scratch<u32>();
    const auto is_new = [&](u32 place) { return ~atomic_or(seen + place / 32, 1u << place % 32) >> place % 32 & 1; };
    const auto forget = [&](u32 place) { atomic_min(seen + place / 32, 0); };

    later_neighbors(team, source, source, is_new);
    team.sync();
    i64 found = 0, visits = 0;
    two_links_on(team, source, [&](u32 place) { found += is_new(place), visits++; });
    found = team.sum(found);
    if (team.leads()) open[task] = found;

    const i64 words = (graph_end[task] - source) / 32 + 1;
    const bool sweep = words < 16 * team.sum(visits);  // a sweep writes about 16 words in the time of a visit
    team.sync();
    if (sweep) {
      for (i64 word : team.each(0, words)) seen[word] = 0;
    } else {
      later_neighbors(team, source, source, forget);
      two_links_on(team, source, forget);
    }
  }
};
KERNEL(OpenPairs)
