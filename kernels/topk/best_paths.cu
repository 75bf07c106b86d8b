// For each pair, finds the kShown simple paths of `length` links (2, 3 or 4) whose inner nodes have the greatest
// product of factors. Where links have values, those count too. Among equal paths, the first in node order wins.
//
// A task is a run of the plan, in which each pair's source is its end of higher degree. The team marks a source's
// neighbours once for all its pairs, and each group then searches for them from the other end of a pair. Its lanes
// keep their own best paths, and the best of those are picked at the end. Where the rows are in order of falling
// factor, the search of a row stops at the first node that cannot give a better path.
#define SHORT_OF_REGISTERS
#include "lib/rows.cuh"
#include "runtime/team_arrays.cuh"
#include "topk/row_terms.cuh"

constexpr int kShown = 3;  // It must equal SHOWN in gpulink/topk/explain.py

struct Path {
  double product = -1e308;
  i32 first = -1, second = -1, third = -1;

  TEAM_FN bool beats(const Path& other) const {
    if (product != other.product) return product > other.product;
    return first != other.first     ? first < other.first
           : second != other.second ? second < other.second
                                    : third < other.third;
  }
};

struct KeptPaths {
  Path best[kShown];

  TEAM_FN bool is_full() const { return best[kShown - 1].first >= 0; }
  TEAM_FN double to_beat() const { return best[kShown - 1].product; }
  TEAM_FN void offer(Path path) {
    if (path.product < to_beat()) return;
#pragma unroll
    for (Path& held : best)
      if (path.beats(held)) {
        const Path beaten = held;
        held = path, path = beaten;
      }
  }
};

struct BestPaths {
  Rows graph;
  // The links that a path may take from the end that is not the source: its first, its second of three, and its
  // last, which is read from the source. All have values, or none. Paths of 4 links take any links of `graph`.
  Rows first;
  Rows middle;
  Rows last;
  const double* greatest_values;  // The greatest value in each row of `middle`.
  i64 combine;  // One of RowTerms::Combine, for the values of two links.
  const double* factors;
  const double* last_factors;  // For the second of two inner nodes.
  // Null, or the rows of `graph` by falling factor, with leaves last. All steps must then be that graph, and at
  // length 3 no factor may be negative.
  const i32* by_factor;
  const i32* a;
  const i32* b;
  const i64* plan;  // PlannedPairs, sorted.
  i64 n_pairs;
  i64 pairs_per_task;
  i64 variant;  // The length, less 2.
  i32* shown;   // For each pair, how many paths it has so far. The new ones follow those.
  i32* inner;   // For each pair, kShown paths of three inner nodes each. Unused places hold -1.
  Scratch<u8> marks;
  Scratch<double> mark_values;  // Where links have values, that of each marked node's link to the source.

  TEAM_FN const i32* in_order(const Rows& rows) const { return by_factor ? by_factor : rows.neighbors; }

  // Calls visit(v, its entry) for u's marked neighbours, except where `before` times v's factor is too low.
  template <class Visit> TEAM_FN void each_marked(const Group& group, const u8* marked, const Rows& rows, i32 u,
                                                  double before, const KeptPaths& kept, Visit visit) const {
    const i32* neighbors = in_order(rows);
    for (i32 i : group.each(rows.start[u], rows.start[u + 1])) {
      const i32 v = neighbors[i];
      if (by_factor && kept.is_full() && before * factors[v] < kept.to_beat()) break;
      if (marked[v]) visit(v, i);
    }
  }

  TEAM_FN void search_2(const Group& group, const u8* marked, const double* values, i32 from, KeptPaths& kept) const {
    each_marked(group, marked, first, from, 1, kept, [&](i32 u, i32 entry) {
      if (!first.values) kept.offer({factors[u], u});
      else if (first.values[entry] > 0 && values[u] > 0)
        kept.offer({RowTerms::of(combine, first.values[entry], factors[u]).at(values[u]), u});
    });
  }

  // `greatest` is the most that a marked node and its link to the source multiply a path by, unless it is a leaf.
  TEAM_FN void search_3(const Group& group, const u8* marked, const double* values, double greatest, i32 from,
                        i32 source, bool backwards, KeptPaths& kept) const {
    constexpr i32 kRowsAhead = 16;
    for (i32 i : group.each(first.start[from], lesser(first.start[from + 1], first.start[from] + kRowsAhead)))
      prefetch(in_order(middle) + middle.start[in_order(first)[i]]);
    for (i32 i = first.start[from]; i < first.start[from + 1]; ++i) {
      const i32 u = in_order(first)[i];
      const double before = first.values ? first.values[i] * factors[u] : factors[u];
      const double most = (first.values ? before * greatest_values[u] : before) * greatest;
      if (group.any(before >= 0 && most < kept.to_beat())) {
        if (by_factor) break;
        continue;
      }
      if (u == source) continue;  // The ends are linked where a pair is the reverse of an arc.
      each_marked(group, marked, middle, u, before, kept, [&](i32 v, i32 entry) {
        const double product =
            first.values ? before * middle.values[entry] * (last_factors[v] * values[v]) : before * last_factors[v];
        if (v != from && (!first.values || product > 0)) kept.offer({product, backwards ? v : u, backwards ? u : v});
      });
    }
  }

  // These paths are asked for only where there are no shorter ones, so only an end can be repeated.
  TEAM_FN void search_4(const Group& group, i32 from, i32 to, KeptPaths& kept) const {
    for (i32 i = graph.start[from]; i < graph.start[from + 1]; ++i)
      for (i32 j = graph.start[to]; j < graph.start[to + 1]; ++j) {
        const i32 u = graph.neighbors[i], w = graph.neighbors[j];
        if (u == to || w == from) continue;
        const i32 lower = graph.degree(u) < graph.degree(w) ? u : w;
        const Row longer = graph.row(u ^ w ^ lower);
        for (i32 entry : group.each(graph.start[lower], graph.start[lower + 1]))
          if (const i32 v = graph.neighbors[entry]; contains(graph.neighbors, longer.begin, longer.end, v))
            kept.offer({factors[u] * factors[w] * factors[v], u, v, w});
      }
  }

  TEAM_FN void write(const Group& group, i64 pair, KeptPaths& kept) const {
    Path* best = kept.best;
    i32 place = shown[pair];
    for (; place < kShown && group.any(best[0].first >= 0); ++place) {
      // Lanes may share a first node and a product, but then differ in the rest.
      bool wins = best[0].product == group.max(best[0].product);
      const auto narrow = [&](i32 node) { wins &= node == group.min(wins ? node : 0x7fffffff); };
      narrow(best[0].first), narrow(best[0].second), narrow(best[0].third);
      if (!wins) continue;
      i32* nodes = inner + 3 * (kShown * pair + place);
      nodes[0] = best[0].first, nodes[1] = best[0].second, nodes[2] = best[0].third;
      best[0] = best[1], best[1] = best[2], best[2] = Path{};
    }
    group.sync();
    if (group.leads()) shown[pair] = place;
  }

  template <int kLength> TEAM_FN void search_pairs(Team& team, i32 source, i64 begin, i64 end) const {
    u8* marked = marks.of(team);
    double* values = mark_values.of(team);
    const Row around = kLength < 4 ? last.row(source) : Row(0, 0);
    double greatest = -1e308;
    for (i32 i : team.each(around.begin, around.end)) {
      const i32 v = last.neighbors[i];
      marked[v] = 1;
      if (last.values) values[v] = last.values[i];
      if (kLength == 3)
        greatest = greater(greatest, graph.degree(v) > 1 ? last_factors[v] * (last.values ? last.values[i] : 1) : 0);
    }
    greatest = team.max(greatest);
    team.sync();
    for (i64 at : team.each_group(begin, end)) {
      const i32 pair = PlannedPair{plan[at]}.pair(), other = PlannedPair{plan[at]}.target(a, b);
      KeptPaths kept;
      if (kLength == 2) search_2(team.group(), marked, values, other, kept);
      if (kLength == 3) search_3(team.group(), marked, values, greatest, other, source, other != a[pair], kept);
      if (kLength == 4) search_4(team.group(), a[pair], b[pair], kept);
      write(team.group(), pair, kept);
    }
    team.sync();
    for (i32 i : team.each(around.begin, around.end)) {
      marked[last.neighbors[i]] = 0;
      if (last.values) values[last.neighbors[i]] = 0;
    }
    team.sync();
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 stop = lesser(n_pairs, (task + 1) * pairs_per_task);
    for (i64 begin = task * pairs_per_task, end = begin; begin < stop; begin = end) {
      const i32 source = PlannedPair{plan[begin]}.source();
      while (end < stop && PlannedPair{plan[end]}.source() == source) ++end;
      with_variant<3>(variant, [&](auto less_2) { search_pairs<less_2.value + 2>(team, source, begin, end); });
    }
  }
};
KERNEL(BestPaths)
