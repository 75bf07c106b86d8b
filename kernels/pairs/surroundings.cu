// Measures how similar a node is to the neighbours of another, and to its own best candidates. These are inputs of
// the stacked model, and gpulink/counts/surroundings.py defines them. Degrees must be below 2^20.
//
// A task is a source s and its pairs (s, t). It tallies the two-step walks from s, which gives CN, RA and Jaccard
// between s and every node. It summarises those for s, and then reads them at the neighbours of each t.
// Walks through a hub are left out, because they would be nearly all of the work and say little about either end.
// Sums are in fixed point, so every device gives the same bits.
#include "lib/fixed_point.cuh"
#include "lib/rows.cuh"
#include "runtime/team_arrays.cuh"

// One word holds, from the top, RA in units of 2^-23, CN in 20 bits, and whether the node is a neighbour of the source.
struct Nearness {
  u64 bits;

  TEAM_FN static FixedScale scale() { return {0x1p23}; }

  TEAM_FN static u64 walk_through(i32 degree) { return u64(scale().units_below(1.0 / degree)) << 21 | 2; }
  TEAM_FN bool linked() const { return bits & 1; }
  TEAM_FN i32 common() const { return bits >> 1 & 0xfffff; }
  TEAM_FN float allocation() const { return scale().value_of<float>(bits >> 21); }
  TEAM_FN float jaccard(i32 both_degrees) const { return float(common()) / (both_degrees - common()); }
};
static_assert(sizeof(Nearness) == 8);

struct Surroundings {
  Rows graph;
  const i32* sources;
  const i64* pair_start;  // For each source.
  const i64* order;       // The pairs' positions, grouped by source.
  const i32* target;      // By position.
  i64 hub_degree;
  i64 n_nodes;
  i64 n_pairs;
  float* of_node;  // Five rows, in the order of OF_NODE.
  float* of_pair;  // Four rows, in the order of OF_PAIR.
  Scratch<Nearness> nearness;  // By node.
  Scratch<i32> reached_nodes;
  OnChip<i32> counter;

  TEAM_FN i32 degree(i32 node) const { return graph.degree(node); }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 source = sources[task];
    const Row row = graph.row(source);
    Nearness* near = nearness.of(team, n_nodes);
    i32* reached = reached_nodes.of(team, n_nodes);
    i64 n_walks = 0;
    for (i64 entry : team.each(row.begin, row.end)) n_walks += steps(entry), near[graph.neighbors[entry]] = {1};
    // If the walks are many, it is quicker to look at every node than to list those that they reach.
    const bool looks_at_all = 2 * team.sum(n_walks) >= n_nodes;
    const i32 n_reached = tally(team, row, near, looks_at_all ? nullptr : reached);
    if (team.leads()) near[source] = {};
    team.sync();
    if (looks_at_all) describe_source(team, source, near, n_nodes, [](i64 i) { return i; });
    else describe_source(team, source, near, n_reached, [&](i64 i) { return reached[i]; });
    share_out(team, pair_start[task], pair_start[task + 1], [&](i64 at) { return degree(target[order[at]]); },
              [&](const auto& lanes, i64 at) { describe_pair(lanes, order[at], row.size(), near); });
    team.sync();
    if (looks_at_all) return nearness.clear(team);
    for (i64 i : team.each(0, n_reached)) near[reached[i]] = {}, reached[i] = 0;
    team.sync();
    for (i64 entry : team.each(row.begin, row.end)) near[graph.neighbors[entry]] = {};
  }

  // The number of walks that go on through this neighbour.
  TEAM_FN i32 steps(i64 entry) const {
    const i32 length = degree(graph.neighbors[entry]);
    return length < hub_degree ? length : 0;
  }

  // Lists the nodes that the walks reach, unless `reached` is null, and returns the length of the list.
  TEAM_FN i32 tally(Team& team, Row row, Nearness* near, i32* reached) const {
    i32* n_reached = counter.of(team, 1);
    if (team.leads()) *n_reached = 0;
    team.sync();
    share_out(team, row.begin, row.end, [&](i64 entry) { return steps(entry); },
              [&](const auto& lanes, i64 entry) {
                const Row middle = graph.row(graph.neighbors[entry]);
                if (steps(entry) == 0) return;
                const u64 walk = Nearness::walk_through(middle.size());
                if (!reached) {
                  UNROLL_4
                  for (i64 onward : lanes.each(middle.begin, middle.end))
                    atomic_add(&near[graph.neighbors[onward]].bits, walk);
                  return;
                }
                for (i64 onward : lanes.each(middle.begin, middle.end)) {
                  const i32 node = graph.neighbors[onward];
                  if (atomic_add(&near[node].bits, walk) < 2) reached[atomic_add(n_reached, 1)] = node;
                }
              });
    team.sync();
    return *n_reached;
  }

  // The maxima are taken of integers, which vectorises. The bits of non-negative numbers have the same order.
  template <class NodeAt>
  TEAM_FN void describe_source(Team& team, i32 source, const Nearness* near, i64 count, NodeAt node_at) const {
    i64 squares = 0, candidates = 0;
    u64 greatest_jaccard = 0, best_jaccard = 0, best_allocation = 0;
    for (i64 i : team.each(0, count)) {
      const Nearness node = {near[node_at(i)].bits};
      const u64 jaccard = bits_of(node.jaccard(degree(source) + degree(node_at(i))));
      const u64 if_candidate = -u64(node.bits >= 2) & ((node.bits & 1) - 1);
      squares += i64(node.common()) * (node.common() - 1);
      greatest_jaccard = greater(greatest_jaccard, jaccard);
      candidates += if_candidate & 1;
      best_jaccard = greater(best_jaccard, if_candidate & jaccard);
      best_allocation = greater(best_allocation, if_candidate & node.bits);
    }
    const float values[] = {float(team.sum(squares)), float(double_of(team.max(greatest_jaccard))),
                            float(team.sum(candidates)), float(double_of(team.max(best_jaccard))),
                            Nearness{team.max(best_allocation)}.allocation()};
    if (team.leads())
      for (int i = 0; i < 5; i++) of_node[i * n_nodes + source] = values[i];
  }

  template <class Lanes>
  TEAM_FN void describe_pair(const Lanes& lanes, i64 pair, i32 source_degree, const Nearness* near) const {
    const Row row = graph.row(target[pair]);
    const FixedScale scale{0x1p36};
    i64 likeness = 0, shared = 0, flow = 0;
    float greatest_jaccard = 0;
    for (i64 entry : lanes.each(row.begin, row.end)) {
      const Nearness node = near[graph.neighbors[entry]];
      if (node.bits < 2) continue;
      const i32 own_degree = degree(graph.neighbors[entry]);
      const float jaccard = node.jaccard(source_degree + own_degree);
      likeness += scale.units_below(jaccard);
      greatest_jaccard = greater(greatest_jaccard, jaccard);
      shared += node.linked() * node.common();
      flow += scale.units_below(node.allocation() / own_degree);
    }
    const float values[] = {float(scale.value_of(lanes.sum(likeness))), lanes.max(greatest_jaccard),
                            float(lanes.sum(shared)), float(scale.value_of(lanes.sum(flow)))};
    if (lanes.leads())
      for (int i = 0; i < 4; i++) of_pair[i * n_pairs + pair] = values[i];
  }
};
KERNEL(Surroundings)
