// Counts the simple paths of 2, 3 and 4 links between given pairs, and sums over them the product of their inner
// nodes' factors. A task is some consecutive pairs, and a team is one lane, since only the CPU uses it.
//
// Call a path a-u-w-v-b. As in walks_by_tally.cu, the walks a-u-w are tallied by their end w, and the tally is summed
// over the row of each v. Here pairs share no work, so they need no plan and no lists of nodes, and one lane can tally
// in floating point. That pays on small sparse graphs, where few pairs share an end.
#include "runtime/team_arrays.cuh"
#include "simd/flat_rows.cuh"

namespace paths_by_pair {

// A number of walks, and the sum of their products of factors. Both are reals, so that one instruction adds them.
struct alignas(16) Paths {
  double count, sum;
  TEAM_FN void operator+=(Paths other) { count += other.count, sum += other.sum; }
  TEAM_FN Paths through(double factor) const { return {count, sum * factor}; }
};
static_assert(sizeof(Paths) == 16);
static_assert(sizeof(Row) == 8);

// One end's neighbours, without the other end.
struct Side {
  i32* nodes;
  Row* rows;
  double* factors;
  i32 size, entries;

  TEAM_FN bool is_flat() const { return FlatRows::pays(size, entries); }

  // Returns the sum of term(w, position of u) over each entry w of each neighbour u's row.
  template <class Term> TEAM_FN Paths sum_steps(Team& team, const i32* neighbors, FlatRows& flat, Term term) const {
    if (is_flat()) {
      flat.copy<true>(neighbors, rows, size);
      return sum_over<Paths>(team, 0, entries, [&](i64 i) { return term(flat.entries[i], flat.owners[i]); });
    }
    Paths total{};
    for (i32 u = 0; u < size; ++u)
      total += sum_over<Paths>(team, rows[u].begin, rows[u].end, [&](i64 entry) { return term(neighbors[entry], u); });
    return total;
  }

  // Calls visit(w, position of u) for the same entries.
  template <class Visit> TEAM_FN void each_step(Team& team, const i32* neighbors, FlatRows& flat, Visit visit) const {
    sum_steps(team, neighbors, flat, [&](i32 w, i32 u) { return visit(w, u), Paths{}; });
  }
};

}  // namespace paths_by_pair
using namespace paths_by_pair;

struct PathsByPair {
  Rows graph;
  const double* factors;
  const double* factors_around;  // Each node's sum of its neighbours' factors.
  const i32* first;
  const i32* second;
  const i64* member;  // Each pair's member of the batch.
  const i32* node_start;
  i64 n_pairs;
  i64 pairs_per_task;
  i64* counts;   // A row for each length from 2.
  double* sums;  // Likewise.
  Scratch<Paths> cells;
  Scratch<i32> marks;
  Scratch<i32> side_nodes;  // Each of these three has two halves, one for each side.
  Scratch<Row> side_rows;
  Scratch<double> side_factors;

  TEAM_FN Side side_of(Team& team, i64 offset, i32 end, i32 other_end) const {
    Side side{side_nodes.of(team) + offset, side_rows.of(team) + offset, side_factors.of(team) + offset, 0, 0};
    const Row row = graph.row(end);
    for (i64 entry = row.begin; entry < row.end; ++entry) {
      const i32 u = graph.neighbors[entry];
      if (u == other_end) continue;
      const Row onward = graph.row(u);
      side.nodes[side.size] = u, side.rows[side.size] = onward, side.factors[side.size] = factors[u];
      side.entries += onward.size(), ++side.size;
    }
    return side;
  }

  TEAM_FN void write(i64 pair, int links, Paths paths) const {
    counts[(links - 2) * n_pairs + pair] = paths.count;
    sums[(links - 2) * n_pairs + pair] = paths.count ? paths.sum : 0;
  }

  TEAM_FN void count_pair(Team& team, i64 pair) const {
    const i32 a = first[pair], b = second[pair];
    Paths two{}, three{}, four{};
    if (graph.degree(a) && graph.degree(b)) {
      const Side of_a = side_of(team, 0, a, b), of_b = side_of(team, side_nodes.length / 2, b, a);
      const bool from_a = of_a.entries < of_b.entries;  // Tallying costs more than summing, and must be undone.
      const Side near = from_a ? of_a : of_b, far = from_a ? of_b : of_a;
      Paths* tally = cells.of(team) - node_start[member[pair]];
      i32* is_near = marks.of(team) - node_start[member[pair]];
      FlatRows tallied, summed;

      near.each_step(team, graph.neighbors, tallied, [&](i32 w, i32 u) { tally[w] += {1, near.factors[u]}; });
      for (i32 u = 0; u < near.size; ++u) is_near[near.nodes[u]] = 1;
      two = tally[from_a ? b : a];
      tally[a] = tally[b] = {};
      const auto last_steps = [&](i32 w, i32 v) { return tally[w].through(factors[w] * far.factors[v]); };
      four = far.sum_steps(team, graph.neighbors, summed, last_steps);
      for (i32 v = 0; v < far.size; ++v) three += tally[far.nodes[v]].through(far.factors[v]);
      if (two.count) {  // The walks with u = v turn back at w.
        for (i32 v = 0; v < far.size; ++v) {
          const Paths back{2.0 - far.rows[v].size(), factors[a] + factors[b] - factors_around[far.nodes[v]]};
          const double common = is_near[far.nodes[v]];
          four += {common * back.count, common * back.sum * far.factors[v] * far.factors[v]};
        }
      }

      if (near.is_flat()) for (i64 i = 0; i < near.entries; ++i) tally[tallied.entries[i]] = {};
      else near.each_step(team, graph.neighbors, tallied, [&](i32 w, i32) { tally[w] = {}; });
      for (i32 u = 0; u < near.size; ++u) is_near[near.nodes[u]] = 0;
    }
    write(pair, 2, two), write(pair, 3, three), write(pair, 4, four);
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 begin = task * pairs_per_task, end = lesser(begin + pairs_per_task, n_pairs);
    for (i64 pair = begin; pair < end; ++pair) count_pair(team, pair);
    side_nodes.clear(team), side_factors.clear(team);
    for (i64 i = 0; i < side_rows.length; ++i) side_rows.of(team)[i] = Row(0, 0);
  }
};
KERNEL(PathsByPair)
