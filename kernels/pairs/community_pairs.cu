// The sums of community.cuh, one pair a task, for pairs of any size.
//
// The neighbours of a and b go in a table. Each link among them is then found from its end of lower
// degree, so a hub in the community costs no more than any other node. Where many pairs share an end,
// community_sources.cu is faster.
#include "lib/rows.cuh"
#include "runtime/branchless.cuh"
#include "pairs/community.cuh"
#include "lib/fixed_point.cuh"
#include "lib/node_table.cuh"

namespace community_pairs {

// A cell's tag is the ends that its node is linked to, plus four times its place in the list.
// Its count is the node's internal links.
constexpr u32 kA = 1, kB = 2, kBoth = 3;
TEAM_FN u32 opposite(u32 ends) { return (ends >> 1 | ends << 1) & kBoth; }

// A node that may belong to the community, with its factors in a path's terms.
struct alignas(16) Candidate {
  Weights roots;
  double weight;
  i32 node;
};

struct Candidates {
  NodeTable table;
  i32* size;
  Candidate* list;  // on a GPU in no fixed order, which is why the sums over it are exact ones

  TEAM_FN void add(i32 node, u32 ends) const {
    NodeCell* cell = table.insert(node);
    if (ends & kB) table.mark(node);  // b's few neighbours are all that most rows look for
    if (atomic_or(&cell->tag, ends)) return;
    const i32 place = atomic_add(size, 1);
    list[place].node = node;
    atomic_or(&cell->tag, place << 2);
  }
};

}  // namespace community_pairs
using namespace community_pairs;

struct CommunityPairs {
  Rows graph;
  const i32* higher;
  const i32* span;
  const double* node_weight;
  const i32* first;
  const i32* second;
  const i64* chosen;  // each task's pair; null for all of them
  i64 n_cells;
  double* ratio2;
  double* inverse2;
  double* ratio3;
  double* inverse3;
  double* weighted3;

  TEAM_FN i32 degree(i32 x) const { return graph.degree(x); }
  TEAM_FN bool linked(i32 x, i32 y) const {
    const i32 shorter = degree(x) < degree(y) ? x : y;
    return contains(graph.neighbors, graph.start[shorter], graph.start[shorter + 1], x ^ y ^ shorter);
  }

  // How many of a's neighbours may be listed: all, or as many as b reaches, if searching those is cheaper.
  TEAM_FN i64 most_from_a(Team& team, i32 a, i32 b) const {
    constexpr int kSearchCost = 2;  // in listed neighbours
    if (!ratio3) return 0;
    if (degree(a) < 16 * i64(degree(b))) return degree(a);
    i64 reach = 0;
    for (i64 entry : team.each(graph.start[b], graph.start[b + 1]))
      if (graph.neighbors[entry] != a) reach += degree(graph.neighbors[entry]);
    reach = team.sum(reach);
    return reach * kSearchCost < degree(a) ? reach : degree(a);
  }

  // With `narrow`, a's row is never read: its nodes are listed only as b's neighbours lead to them.
  TEAM_FN void list_candidates(Team& team, const Candidates& near, i32 a, i32 b, bool narrow) const {
    for (i64 entry : team.each(graph.start[b], graph.start[b + 1])) {
      const i32 v = graph.neighbors[entry];
      const u32 ends = narrow && linked(a, v) ? kBoth : kB;
      if (v != a && (ratio3 || ends == kBoth)) near.add(v, ends);
    }
    team.sync();
    if (!narrow) {
      for (i64 entry : team.each(graph.start[a], graph.start[a + 1]))
        if (graph.neighbors[entry] != b) near.add(graph.neighbors[entry], kA);
    } else if (ratio3) {
      for (i64 from : team.each_group(graph.start[b], graph.start[b + 1])) {
        const i32 v = graph.neighbors[from];
        if (v == a) continue;
        for (i64 entry : team.group().each(graph.start[v], graph.start[v + 1]))
          if (graph.neighbors[entry] != b && linked(a, graph.neighbors[entry])) near.add(graph.neighbors[entry], kA);
      }
    }
    team.sync();
  }

  // Counts links at both their ends. Bit t of partners(s) selects those from a node with ends s to one with t.
  template <class Partners>
  TEAM_FN bool count_links(Team& team, const Candidates& near, i32 size, Partners partners) const {
    u32 total = 0;
    for (i32 place : team.each_group(0, size)) {
      const i64 x = near.list[place].node;
      NodeCell* own = near.table.find(x);
      const u32 wanted = partners(own->tag & kBoth);
      if (!wanted) continue;
      u32 found = 0;
      near.table.each_cell(team.group(), higher, span[2 * x], span[2 * x + 1], !(wanted >> kA & 1), [&](NodeCell& other) {
        const u32 hit = wanted >> (other.tag & kBoth) & 1;
        add_one(&other.count, hit);
        found += hit;
      });
      if (found || !GPU_TEAMS) atomic_add(&own->count, found);
      total |= found;
    }
    team.sync();
    return team.any(total);
  }

  TEAM_FN Weights weigh(i32 x, const NodeCell& cell) const {
    return weights_of(cell.count, 1 + degree(x) - popcount(cell.tag & kBoth));
  }

  // Called with the links among the common neighbours counted, and no others.
  TEAM_FN void sum_length_2(Team& team, const Candidates& near, i32 size, i32 pair) const {
    LaneSum ratio, inverse;
    for (i32 place : team.each(0, size)) {
      const NodeCell& cell = *near.table.find(near.list[place].node);
      if ((cell.tag & kBoth) != kBoth) continue;
      const Weights weights = weigh(near.list[place].node, cell);
      ratio.add(weights.ratio);
      inverse.add(weights.inverse);
    }
    store(team, ratio2, pair, ratio.total(team));
    store(team, inverse2, pair, inverse.total(team));
    team.sync();
  }

  // Called with the middle links of all paths counted, so that the nodes with a count are the community.
  TEAM_FN void sum_length_3(Team& team, const Candidates& near, i32 size, i32 pair) const {
    for (i32 place : team.each(0, size)) {
      NodeCell* cell = near.table.find(near.list[place].node);
      cell->tag &= cell->count ? ~0u : 0u;
    }
    team.sync();
    count_links(team, near, size, [](u32 ends) { return (ends == kA || ends == kB) << ends; });
    for (i32 place : team.each(0, size)) {
      const i32 x = near.list[place].node;
      const NodeCell& cell = *near.table.find(x);
      if (cell.tag) near.list[place] = {roots_of(weigh(x, cell)), weighted3 ? node_weight[x] : 0, x};
    }
    team.sync();
    LaneSum ratio, inverse, weighted;
    for (i32 place : team.each_group(0, size)) {
      const Candidate& x = near.list[place];
      const u32 wanted = opposite(near.table.find(x.node)->tag & kBoth);
      if (!wanted) continue;
      Candidate row{};
      const i32* bounds = span + 2 * i64(x.node);
      near.table.each_cell(team.group(), higher, bounds[0], bounds[1], wanted == kB, [&](NodeCell other) {
        if (GPU_TEAMS && !(other.tag & wanted)) return;
        const double paths = popcount(other.tag & wanted);  // two, between common neighbours
        const Candidate& y = near.list[other.tag >> 2];
        row.roots += {paths * y.roots.ratio, paths * y.roots.inverse};
        row.weight += paths * y.weight;
      });
      ratio.add(row.roots.ratio * x.roots.ratio);
      inverse.add(row.roots.inverse * x.roots.inverse);
      weighted.add(row.weight * x.weight);
    }
    store(team, ratio3, pair, ratio.total(team));
    store(team, inverse3, pair, inverse.total(team));
    store(team, weighted3, pair, weighted.total(team));
    team.sync();
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 pair = chosen ? chosen[task] : task;
    const i32 a = degree(first[pair]) < degree(second[pair]) ? second[pair] : first[pair];
    const i32 b = first[pair] ^ second[pair] ^ a;
    if (degree(b) == 0) return;
    const i32 from_a = most_from_a(team, a, b);
    const NodeTable table(team, degree(b) + from_a, n_cells);
    const Candidates near{table, table.after<i32>(), table.after<Candidate>() + 1};
    list_candidates(team, near, a, b, from_a < degree(a));
    const i32 size = *near.size, size_b = lesser(size, degree(b));  // common neighbours were listed from b

    for (i32 place : team.each(0, size)) prefetch(higher + span[2 * i64(near.list[place].node)]);
    bool paths = false;
    if (from_a < degree(a) || size < degree(a) + degree(b)) {  // else there are none
      paths = count_links(team, near, size_b, [](u32 ends) { return (ends == kBoth) << kBoth; });
      if (ratio2) sum_length_2(team, near, size_b, pair);
    }
    if (ratio3) {
      paths |= count_links(team, near, size, [](u32 ends) { return 0b1110 & ~(1 << ends); });
      if (paths) sum_length_3(team, near, size, pair);
    }

    table.clear(team, size, [&](i64 place) { return near.list[place].node; });
    for (i32 place : team.each(0, size)) near.list[place] = {};
    if (team.leads()) *near.size = 0;
  }
};
KERNEL(CommunityPairs)
