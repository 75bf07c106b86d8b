// Computes the sums of community.cuh for pairs of any size. A task is a pair (a, b), where a has the higher degree.
//
// The neighbours of a and b go in a table. Each link among them is then found from its end of lower degree
// (see higher_neighbors.cu), so a hub in the community costs no more than any other node. Where many pairs
// share an end, community_sources.cu is faster.
#define SHORT_OF_REGISTERS
#include "lib/fixed_point.cuh"
#include "pairs/community.cuh"
#include "runtime/branchless.cuh"

namespace community_pairs {

// The low two bits of a cell's tag say which ends its node is linked to, and the rest is the node's place in
// the list of candidates. The cell's count is the node's number of internal links.
constexpr u32 kA = 1, kB = 2, kBoth = 3;
TEAM_FN u32 opposite(u32 ends) { return (ends >> 1 | ends << 1) & kBoth; }

// A node that may belong to the community, with what it contributes to the term of a path of length 3.
struct alignas(16) Candidate {
  CommunityFactors roots;
  double factor;
  i32 node;
};
static_assert(sizeof(Candidate) == 32);

struct Candidates {
  NodeTable table;
  i32* size;
  Candidate* list;  // Its order varies on a GPU, so the sums over it are in fixed point.

  TEAM_FN void add(i32 node, u32 ends) const {
    NodeCell* cell = table.insert(node);
    if (ends & kB) table.mark(node);  // Most rows are searched only for b's few neighbours.
    if (atomic_or(&cell->tag, ends)) return;
    const i32 place = atomic_add(size, 1);
    list[place].node = node;
    atomic_or(&cell->tag, place << 2);
  }
};

}  // namespace community_pairs
using namespace community_pairs;

struct CommunityPairs : CommunityArguments {
  const i32* first;
  const i32* second;
  const i64* chosen;  // Each task's pair. If it is null, task i is pair i.
  Scratch<i32> n_candidates;
  Scratch<Candidate> candidates;

  TEAM_FN i32 degree(i32 x) const { return graph.degree(x); }

  // Returns a limit on how many of a's neighbours will be listed. It is below a's degree if it is faster to
  // search a's row for each node that is two links from b.
  TEAM_FN i64 most_from_a(Team& team, i32 a, i32 b) const {
    constexpr int kSearchCost = 2;  // One search takes as long as listing this many neighbours.
    constexpr int kLopsided = 16;   // Below this ratio of degrees, searching is not considered.
    if (!ratio3) return 0;
    if (degree(a) < kLopsided * i64(degree(b))) return degree(a);
    i64 reach = 0;
    for (i64 entry : team.each(graph.start[b], graph.start[b + 1]))
      if (graph.neighbors[entry] != a) reach += degree(graph.neighbors[entry]);
    reach = team.sum(reach);
    return reach * kSearchCost < degree(a) ? reach : degree(a);
  }

  // With `search_a`, a's row is searched and not scanned: only the nodes within two links of b are listed.
  TEAM_FN void list_candidates(Team& team, const Candidates& near, i32 a, i32 b, bool search_a) const {
    for (i64 entry : team.each(graph.start[b], graph.start[b + 1])) {
      const i32 v = graph.neighbors[entry];
      const u32 ends = search_a && graph.linked(a, v) ? kBoth : kB;
      if (v != a && (ratio3 || ends == kBoth)) near.add(v, ends);
    }
    team.sync();
    if (!search_a) {
      for (i64 entry : team.each(graph.start[a], graph.start[a + 1]))
        if (graph.neighbors[entry] != b) near.add(graph.neighbors[entry], kA);
    } else if (ratio3) {
      for (i64 from : team.each_group(graph.start[b], graph.start[b + 1])) {
        const i32 v = graph.neighbors[from];
        if (v == a) continue;
        for (i64 entry : team.group().each(graph.start[v], graph.start[v + 1]))
          if (const i32 u = graph.neighbors[entry]; u != b && graph.linked(a, u)) near.add(u, kA);
      }
    }
    team.sync();
  }

  // Counts links among the first `size` candidates at both their ends, and returns their number.
  // A link from a node with ends s to a node with ends t counts if bit t of partners(s) is set.
  template <class Partners>
  TEAM_FN i64 count_links(Team& team, const Candidates& near, i32 size, Partners partners) const {
    i64 total = 0;
    for (i32 place : team.each_group(0, size)) {
      const i64 x = near.list[place].node;
      NodeCell* own = near.table.find(x);
      const u32 wanted = partners(own->tag & kBoth);
      if (!wanted) continue;
      u32 found = 0;
      const bool only_b = !(wanted >> kA & 1);
      const Row& onward = higher_rows[x];
      near.table.each_cell(team.group(), higher, onward.begin, onward.end, only_b, [&](NodeCell& other) {
        const u32 hit = wanted >> (other.tag & kBoth) & 1;
        add_one(&other.count, hit);
        found += hit;
      });
      if (found || !GPU_TEAMS) atomic_add(&own->count, found);
      total += found;
    }
    team.sync();
    return team.sum(total);
  }

  TEAM_FN CommunityFactors factors_of(i32 x, const NodeCell& cell) const {
    const bool is_common = (cell.tag & kBoth) == kBoth;
    return CommunityFactors::of(cell.count, degree(x) - (uses_external & is_common), uses_external);
  }

  // The links among the common neighbours must have been counted, and no others.
  TEAM_FN void sum_length_2(Team& team, const Candidates& near, i32 size, i32 pair) const {
    LaneSum ratio, inverse;
    for (i32 place : team.each(0, size)) {
      const NodeCell& cell = *near.table.find(near.list[place].node);
      if ((cell.tag & kBoth) != kBoth) continue;
      const auto factors = CommunityFactors::of_common(cell.count, degree(near.list[place].node), uses_external);
      ratio.add(factors.ratio);
      inverse.add(factors.inverse);
    }
    store(team, ratio2, pair, ratio.total(team));
    store(team, inverse2, pair, inverse.total(team));
    team.sync();
  }

  // The middle links of all paths must have been counted, so that the nodes with a count are the community.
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
      if (cell.tag) near.list[place] = {factors_of(x, cell).roots(), factored3 ? node_factors[x] : 0, x};
    }
    team.sync();
    LaneSum ratio, inverse, factored;
    for (i32 place : team.each_group(0, size)) {
      const Candidate& x = near.list[place];
      const u32 wanted = opposite(near.table.find(x.node)->tag & kBoth);
      if (!wanted) continue;
      Candidate row{};
      const Row& onward = higher_rows[x.node];
      near.table.each_cell(team.group(), higher, onward.begin, onward.end, wanted == kB, [&](NodeCell other) {
        if (GPU_TEAMS && !(other.tag & wanted)) return;
        const double paths = popcount(other.tag & wanted);  // A link between common neighbours is on two paths.
        const Candidate& y = near.list[other.tag >> 2];
        row.roots += {paths * y.roots.ratio, paths * y.roots.inverse};
        row.factor += paths * y.factor;
      });
      ratio.add(row.roots.ratio * x.roots.ratio);
      inverse.add(row.roots.inverse * x.roots.inverse);
      factored.add(row.factor * x.factor);
    }
    store(team, ratio3, pair, ratio.total(team));
    store(team, inverse3, pair, inverse.total(team));
    store(team, factored3, pair, factored.total(team));
    team.sync();
  }

  // With one middle link, the community is that link's two ends, and no other link needs counting.
  TEAM_FN void sum_one_link(Team& team, const Candidates& near, i32 size, i32 pair) const {
    i32 low = 0x7fffffff, high = 0;
    for (i32 place : team.each(0, size)) {
      const i32 x = near.list[place].node;
      const bool is_member = near.table.find(x)->count;
      low = lesser(low, is_member ? x : low), high = greater(high, is_member ? x : high);
    }
    low = team.min(low), high = team.max(high);
    const NodeCell one = *near.table.find(low), other = *near.table.find(high);
    const double paths = popcount(other.tag & opposite(one.tag & kBoth));
    const CommunityFactors x = factors_of(low, one).roots(), y = factors_of(high, other).roots();
    store(team, ratio3, pair, paths * x.ratio * y.ratio);
    store(team, inverse3, pair, paths * x.inverse * y.inverse);
    if (factored3) store(team, factored3, pair, paths * node_factors[low] * node_factors[high]);
    team.sync();
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 pair = chosen ? chosen[task] : task;
    const i32 a = degree(first[pair]) < degree(second[pair]) ? second[pair] : first[pair];
    const i32 b = first[pair] ^ second[pair] ^ a;
    if (degree(b) == 0) return;
    const i32 from_a = most_from_a(team, a, b);
    const i64 max_nodes = degree(b) + from_a;
    const NodeTable table(team, max_nodes, table_memory, table_filter);
    const Candidates near{table, n_candidates.of(team, 1), candidates.of(team, max_nodes)};
    list_candidates(team, near, a, b, from_a < degree(a));
    const i32 size = *near.size, size_b = lesser(size, degree(b));  // The common neighbours are among the first size_b.

    for (i32 place : team.each(0, size)) prefetch(higher + higher_rows[near.list[place].node].begin);
    i64 middle_links = 0;
    if (from_a < degree(a) || size < degree(a) + degree(b)) {  // Otherwise no neighbour is common.
      if (size > 1) middle_links = count_links(team, near, size_b, [](u32 ends) { return (ends == kBoth) << kBoth; });
      if (ratio2) sum_length_2(team, near, size_b, pair);
    }
    if (ratio3) {
      middle_links += count_links(team, near, size, [](u32 ends) { return 0b1110 & ~(1 << ends); });
      if (middle_links == 1) sum_one_link(team, near, size, pair);
      if (middle_links > 1) sum_length_3(team, near, size, pair);
    }

    table.clear(team, size, [&](i64 place) { return near.list[place].node; });
    for (i32 place : team.each(0, size)) near.list[place] = {};
    if (team.leads()) *near.size = 0;
  }
};
KERNEL(CommunityPairs)
