// Marks the links that must stay if a network loses its links in a given order and no component may split.
//
// A link that has become a bridge by its turn is skipped. The skipped links form the spanning forest that prefers links
// late in the order, so one search for that forest replaces a test for each link. Boruvka's algorithm finds it on many
// lanes, and Kruskal's on one. A task is one copy of one network.
#include "runtime/team.cuh"

struct SpanningForest {
  const i32* link_a;
  const i32* link_b;
  const i64* link_start;  // per network
  const i32* node_start;
  const i64* network_of;  // per task, as are the next three
  const i64* copy_link_start;
  const i64* copy_node_start;
  i64* n_removable;     // the number of links outside the forest
  const i32* shuffled;  // each copy's links in their order, numbered within their network
  bool* is_in_forest;   // zeroed, in the same order
  i32* parents;         // These three have a word for each node of each copy.
  i32* roots;
  i32* latest_turns;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 first = copy_link_start[task];
    const i64 size = mark_forest(team, network_of[task], shuffled + first, is_in_forest + first, copy_node_start[task]);
    if (team.leads()) n_removable[task] = copy_link_start[task + 1] - first - size;
  }

#if GPU_TEAMS
  // In each round, every tree joins another by the latest link that leaves it. Returns the forest's size.
  TEAM_FN i64 mark_forest(Team& team, i64 network, const i32* link_at, bool* in_forest, i64 nodes_before) const {
    const i64 first = link_start[network], n_links = link_start[network + 1] - first;
    const i32 first_node = node_start[network], n_nodes = node_start[network + 1] - first_node;
    i32 *root = roots + nodes_before, *latest = latest_turns + nodes_before, *parent = parents + nodes_before;
    const auto root_at = [&](const i32* end, i64 turn) { return root[end[first + link_at[turn]] - first_node]; };
    for (i64 node : team.each(0, n_nodes)) root[node] = node, latest[node] = -1;
    for (i64 size = 0;;) {
      team.sync();
      for (i64 turn : team.each(0, n_links)) {
        const i32 u = root_at(link_a, turn), v = root_at(link_b, turn);
        if (u != v) atomic_max(latest + u, turn), atomic_max(latest + v, turn);
      }
      team.sync();
      i64 hooked = 0;
      for (i64 node : team.each(0, n_nodes)) {
        parent[node] = node;
        const i32 turn = latest[node];
        if (turn < 0) continue;
        const i32 other = root_at(link_a, turn) ^ root_at(link_b, turn) ^ node;
        if (latest[other] == turn && node < other) continue;  // two trees chose each other: one stays a root
        parent[node] = other, in_forest[turn] = true, ++hooked;
      }
      team.sync();
      hooked = team.sum(hooked);
      if (hooked == 0) return size;
      size += hooked;
      for (i64 node : team.each(0, n_nodes)) {
        i32 top = root[node];
        while (parent[top] != top) top = parent[top];
        root[node] = top, latest[node] = -1;
      }
    }
  }
#else
  TEAM_FN i64 mark_forest(Team&, i64 network, const i32* link_at, bool* in_forest, i64 nodes_before) const {
    const i64 first = link_start[network];
    i32* parent = parents + nodes_before - node_start[network];
    for (i32 node = node_start[network]; node < node_start[network + 1]; ++node) parent[node] = node;
    i64 size = 0;
    for (i64 turn = link_start[network + 1] - first; turn-- > 0;) {
      // Rem's union-find: the end with the higher parent climbs, and is spliced under the other's.
      for (i32 u = link_a[first + link_at[turn]], v = link_b[first + link_at[turn]]; parent[u] != parent[v];) {
        const i32 higher = parent[u] > parent[v] ? u : v;
        v ^= u ^ higher;
        u = replace(parent + higher, parent[v]);
        if (u != higher) continue;
        in_forest[turn] = true, ++size;
        break;
      }
    }
    return size;
  }
#endif
};
KERNEL(SpanningForest)
