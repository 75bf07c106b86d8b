// Upper bounds on the sums over local communities (pairs/community.cuh), for all the targets b of a source a.
//
// A node's factor grows with its internal links, so a bound on those bounds the sum. With CN(x, y) the number
// of common neighbours, and most(x) the greatest that x has with any other node, the internal links are at most
//
//   on a path a-u-b:     for u, the least of CN(u, a), CN(u, b) and CN(a, b) - 1
//   on a path a-u-v-b:   for u, CN(u, a) + most(u); for v, CN(v, a) + CN(v, b)
//
// The bound for u on the longer path does not depend on b, so the paths to each v are added up before they go on.
#include "topk/bounded_row.cuh"

// The paths of two links from the source to one node.
struct alignas(16) TwoLinks {
  u64 sum;  // Of the roots of their inner nodes' factors.
  i32 count;
  i32 is_neighbor;
};
static_assert(sizeof(TwoLinks) == 16);

struct CommunityBounds : BoundedRowArguments {
  i64 variant;           // The length of the paths, less 2.
  i64 rewards_internal;  // 1 for the `ratio` sums, and 0 for the `inverse` sums.
  i64 uses_external;     // As in pairs/community.cuh.
  const i32* of_link;    // With the next, the counts of pairs/neighbor_overlaps.cu.
  const i32* most;
  const double* roots;  // With the next, a table by whole number, up to the highest degree.
  const double* inverse_roots;
  Scratch<TwoLinks> two_links;
  Scratch<i32> middle_memory;

  // Both give a bound for a node of this degree that has at most so many internal links.
  TEAM_FN double factor_2(i32 degree, i32 internal) const {
    if (!uses_external) return double(internal) / degree;
    return (1.0 + rewards_internal * internal) / greater(degree - 1 - internal, 1);
  }
  TEAM_FN double root_factor_3(i32 degree, i32 ends_linked, i32 internal) const {
    internal = lesser(internal, degree - 1);
    if (!uses_external) return roots[greater(internal, 1)] * inverse_roots[degree];
    return roots[1 + rewards_internal * internal] * inverse_roots[greater(degree + 1 - ends_linked - internal, 1)];
  }

  // A neighbour of the source may be linked to the target as well.
  TEAM_FN double first_root_factor(i32 entry) const {
    const i32 u = graph.neighbors[entry];
    return root_factor_3(graph.degree(u), 2, of_link[entry] + most[u]);
  }

  // `total` bounds all of a source's pairs. The margin covers the rounding of so long a sum.
  TEAM_FN bool falls_short(double total, i64 list) const { return total * (1 + 1e-6) < threshold_of(list); }

  TEAM_FN void bound_length_2(Team& team, i64 list, Row around) const {
    double total = 0;
    for (i32 entry : team.each(around.begin, around.end))
      total += factor_2(graph.degree(graph.neighbors[entry]), of_link[entry]);
    total = team.sum(total);
    if (total == 0 || falls_short(total, list)) return;
    const UpperSums sums(total);
    const i32 source = lists.sources[list];
    u64* bounds = bound_memory.of(team);
    i32* common = middle_memory.of(team);
    NodeList targets(team, target_memory.of(team), counter.of(team, 1));
    for (i32 entry : team.each_group(around.begin, around.end)) {
      const Row onward = targets_in(graph.neighbors[entry], source);
      for (i64 i : team.group().each(onward.begin, onward.end)) {
        const i32 b = graph.neighbors[i];
        targets.add(b, !atomic_add(common + b, 1));
      }
    }
    targets.finish(team);
    for (i32 entry : team.each_group(around.begin, around.end)) {
      const Row onward = targets_in(graph.neighbors[entry], source);
      const i32 degree = graph.degree(graph.neighbors[entry]), with_source = of_link[entry];
      for (i64 i : team.group().each(onward.begin, onward.end)) {
        const i32 b = graph.neighbors[i], internal = lesser(lesser(with_source, of_link[i]), common[b] - 1);
        if (uses_external | internal) atomic_add(bounds + b, sums.rounded_up(sums.per_unit * factor_2(degree, internal)));
      }
    }
    team.sync();
    for (i32 i : team.each(0, targets.size)) common[targets.nodes[i]] = 0;
    write(team, list, targets, sums.unit());
  }

  TEAM_FN void bound_length_3(Team& team, i64 list, Row around) const {
    const i32 source = lists.sources[list];
    TwoLinks* to = two_links.of(team);
    double total = 0;
    for (i32 entry : team.each(around.begin, around.end)) {
      total += first_root_factor(entry);
      to[graph.neighbors[entry]].is_neighbor = 1;
    }
    const UpperSums first(team.sum(total));
    NodeList middles(team, middle_memory.of(team), counter.of(team, 1));
    for (i32 entry : team.each_group(around.begin, around.end)) {
      const Row onward = graph.row(graph.neighbors[entry]);
      const u64 term = first.rounded_up(first.per_unit * first_root_factor(entry));
      for (i64 i : team.group().each(onward.begin, onward.end)) {
        const i32 v = graph.neighbors[i];
        atomic_add(&to[v].sum, term);
        middles.add(v, !atomic_add(&to[v].count, 1) & (v != source));
      }
    }
    middles.finish(team);

    total = 0;  // No target's bound exceeds this, in the units of `first`.
    for (i32 i : team.each(0, middles.size)) {
      const i32 v = middles.nodes[i];
      total += i64(to[v].sum) * root_factor_3(graph.degree(v), 1 + to[v].is_neighbor, to[v].count + most[v]);
    }
    total = team.sum(total);
    if (total > 0 && !falls_short(total / first.per_unit, list))
      add_last_links(team, list, middles, UpperSums(total), first.per_unit);

    team.sync();
    for (i32 i : team.each(0, middles.size)) to[middles.nodes[i]].sum = to[middles.nodes[i]].count = 0;
    for (i32 entry : team.each(around.begin, around.end)) to[graph.neighbors[entry]].is_neighbor = 0;
    if (team.leads()) to[source] = {};
    team.sync();
    for (i32 i : team.each(0, middles.size + 1)) middles.nodes[i] = 0;
  }

  TEAM_FN void add_last_links(Team& team, i64 list, const NodeList& middles, UpperSums sums, double scale) const {
    const i32 source = lists.sources[list];
    const TwoLinks* to = two_links.of(team);
    u64* bounds = bound_memory.of(team);
    NodeList targets(team, target_memory.of(team), counter.of(team, 1));
    for (i32 place : team.each_group(0, middles.size)) {
      const i32 v = middles.nodes[place], degree = graph.degree(v);
      const Row onward = targets_in(v, source);
      const TwoLinks paths = to[v];
      const double units = i64(paths.sum) * sums.per_unit;
      for (i64 i : team.group().each(onward.begin, onward.end)) {
        const i32 b = graph.neighbors[i];
        const double root = root_factor_3(degree, 1 + paths.is_neighbor, paths.count + of_link[i]);
        targets.add(b, !atomic_add(bounds + b, sums.rounded_up(units * root)));
      }
    }
    targets.finish(team);
    write(team, list, targets, sums.unit() / scale);
  }

  TEAM_FN void run(Team& team, i64 list) const {
    const Row around = graph.row(lists.sources[list]);
    if (around.size() == 0) return;
    with_variant<2>(variant, [&](auto longer) {
      if (longer.value) bound_length_3(team, list, around);
      else bound_length_2(team, list, around);
    });
  }
};
KERNEL(CommunityBounds)
