// The sums of community.cuh, one pair a task, for pairs of any size.
//
// The neighbours of a and b go in a table. Each link among them is then found from its end of lower
// degree, so a hub in the community costs no more than any other node. Where many pairs share an end,
// community_sources.cu is faster.
#include "branchless.cuh"
#include "community.cuh"
#include "node_table.cuh"

namespace community_pairs {

// A cell's tag is the ends that its node is linked to, plus four times its place in the list.
constexpr u32 kA = 1, kB = 2, kBoth = 3;
TEAM_FN u32 opposite(u32 ends) { return (ends >> 1 | ends << 1) & kBoth; }

// The nodes that may belong to a pair's community. A cell counts its node's internal links.
struct Candidates {
  NodeTable table;
  Weights* weights;
  i32* nodes;
  i32* size;

  TEAM_FN void add(i32 node, u32 ends) const {
    NodeCell* cell = table.insert(node);
    if (atomic_or(&cell->tag, ends)) return;
    const i32 place = atomic_add(size, 1);
    nodes[place] = node;
    atomic_or(&cell->tag, place << 2);
  }
};

}  // namespace community_pairs
using namespace community_pairs;

struct CommunityPairs {
  const i32* row_start;
  const i32* neighbors;
  const i32* higher;
  const i32* span;
  const i32* first;
  const i32* second;
  const i64* chosen;  // each task's pair; null for all of them
  i64 n_cells;
  i64 most_nodes;
  double* ratio2;
  double* inverse2;
  double* ratio3;
  double* inverse3;

  TEAM_FN i32 degree(i32 x) const { return row_start[x + 1] - row_start[x]; }
  TEAM_FN bool linked(i32 x, i32 y) const { return contains(neighbors, row_start[x], row_start[x + 1], y); }

  // How many nodes a search from b alone can reach, if that is cheaper than listing a's neighbours; else 0.
  TEAM_FN i64 narrow_reach(Team& team, i32 a, i32 b) const {
    constexpr int kSearchCost = 4;  // of a binary search, in listed neighbours
    if (degree(a) < 16 * kSearchCost * i64(degree(b))) return 0;
    i64 reach = 0;
    for (i64 entry : team.each(row_start[b], row_start[b + 1]))
      if (neighbors[entry] != a) reach += degree(neighbors[entry]);
    reach = team.sum(reach) + 1;
    return reach * kSearchCost < degree(a) ? reach : 0;
  }

  // Adds b's neighbours that a's can use. With `narrow`, a's row is only searched, never read.
  TEAM_FN void list_from_b(Team& team, const Candidates& near, i32 a, i32 b, bool narrow) const {
    for (i64 entry : team.each(row_start[b], row_start[b + 1])) {
      const i32 v = neighbors[entry];
      const u32 ends = narrow && linked(a, v) ? kBoth : kB;
      if (v != a && (ratio3 || ends == kBoth)) near.add(v, ends);
    }
  }

  TEAM_FN void list_from_a(Team& team, const Candidates& near, i32 a, i32 b, bool narrow) const {
    if (!narrow) {
      for (i64 entry : team.each(row_start[a], row_start[a + 1]))
        if (neighbors[entry] != b) near.add(neighbors[entry], kA);
      return;
    }
    for (i64 from : team.each_group(row_start[b], row_start[b + 1])) {
      const i32 v = neighbors[from];
      if (v == a) continue;
      for (i64 entry : team.group().each(row_start[v], row_start[v + 1]))
        if (neighbors[entry] != b && linked(a, neighbors[entry])) near.add(neighbors[entry], kA);
    }
  }

  // Counts links at both their ends. Bit t of partners(s) selects those from a node with ends s to one with t.
  template <class Partners>
  TEAM_FN bool count_links(Team& team, const Candidates& near, i32 size, Partners partners) const {
    u32 total = 0;
    for (i64 place : team.each_group(0, size)) {
      const i32 x = near.nodes[place];
      NodeCell* own = near.table.find(x);
      const u32 wanted = partners(own->tag & kBoth);
      if (!wanted) continue;
      u32 found = 0;
      for (i64 entry : team.group().each(span[2 * i64(x)], span[2 * i64(x) + 1])) {
        NodeCell* other = near.table.find(higher[entry]);
        if (GPU_TEAMS && !other) continue;
        const u32 hit = wanted >> (other->tag & kBoth) & 1;
        add_one(&other->count, hit);
        found += hit;
      }
      if (found || !GPU_TEAMS) atomic_add(&own->count, found);
      total |= found;
    }
    team.sync();
    return team.any(total);
  }

  TEAM_FN Weights weigh(i32 x, const NodeCell& cell) const {
    return weights_of(cell.count, 1 + degree(x) - popcount(cell.tag & kBoth));
  }

  TEAM_FN void sum_length_2(Team& team, const Candidates& near, i32 size, i64 pair) const {
    WeightSum sum;
    for (i64 place : team.each(0, size)) {
      const NodeCell& cell = *near.table.find(near.nodes[place]);
      if ((cell.tag & kBoth) == kBoth) sum.add(weigh(near.nodes[place], cell));
    }
    sum.store(team, ratio2[pair], inverse2[pair]);
    team.sync();
  }

  // Called with the middle links of all paths counted, so that the nodes with a count are the community.
  TEAM_FN void sum_length_3(Team& team, const Candidates& near, i32 size, i64 pair) const {
    for (i64 place : team.each(0, size)) {
      NodeCell* cell = near.table.find(near.nodes[place]);
      cell->tag &= cell->count ? ~0u : 0u;
    }
    team.sync();
    count_links(team, near, size, [](u32 ends) { return (ends == kA || ends == kB) << ends; });
    for (i64 place : team.each(0, size)) {
      const NodeCell& cell = *near.table.find(near.nodes[place]);
      if (cell.tag) near.weights[place] = roots_of(weigh(near.nodes[place], cell));
    }
    team.sync();
    WeightSum sum;
    for (i64 place : team.each_group(0, size)) {
      const i32 x = near.nodes[place];
      const u32 wanted = opposite(near.table.find(x)->tag & kBoth);
      if (!wanted) continue;
      Weights row{0, 0};
      for (i64 entry : team.group().each(span[2 * i64(x)], span[2 * i64(x) + 1])) {
        const NodeCell* other = near.table.find(higher[entry]);
        if (GPU_TEAMS && !other) continue;
        const double paths = popcount(other->tag & wanted);  // two, between common neighbours
        row.ratio += paths * near.weights[other->tag >> 2].ratio;
        row.inverse += paths * near.weights[other->tag >> 2].inverse;
      }
      sum.add({row.ratio * near.weights[place].ratio, row.inverse * near.weights[place].inverse});
    }
    sum.store(team, ratio3[pair], inverse3[pair]);
    team.sync();
    for (i64 place : team.each(0, size)) near.weights[place] = {0, 0};
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 pair = chosen ? chosen[task] : task;
    const bool swap = degree(first[pair]) < degree(second[pair]);
    const i32 a = swap ? second[pair] : first[pair], b = swap ? first[pair] : second[pair];
    if (degree(b) == 0) return;
    const i64 reach = ratio3 ? narrow_reach(team, a, b) : 0;
    const bool narrow = reach || !ratio3;
    const NodeTable table(team, degree(b) + (narrow ? reach : degree(a)), n_cells);
    Weights* weights = table.after<Weights>();
    i32* counter = (i32*)(weights + most_nodes);
    const Candidates near{table, weights, counter + 1, counter};

    list_from_b(team, near, a, b, narrow);
    team.sync();
    if (ratio3) list_from_a(team, near, a, b, narrow);
    team.sync();
    const i32 size = *counter, size_b = lesser(size, degree(b));  // common neighbours were listed from b

    bool paths = count_links(team, near, size_b, [](u32 ends) { return (ends == kBoth) << kBoth; });
    if (ratio2) sum_length_2(team, near, size_b, pair);
    if (ratio3) {
      paths |= count_links(team, near, size, [](u32 ends) { return 0b1110 & ~(1 << ends); });
      if (paths) sum_length_3(team, near, size, pair);
    }

    table.clear(team, size, [&](i64 place) { return near.nodes[place]; });
    for (i64 place : team.each(0, size + 1)) counter[place] = 0;
  }
};
KERNEL(CommunityPairs)
