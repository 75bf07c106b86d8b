// What the kernels share that give a source's targets upper bounds on their scores. gpulink/topk/bounded.py
// launches them. A task is a source. The kernel adds terms to the bounds of the nodes in targets_in(), and then
// calls write().
#pragma once

#include "lib/node_list.cuh"
#include "runtime/team_arrays.cuh"
#include "topk/path_step.cuh"
#include "topk/shortlist.cuh"

// Sums of positive terms in fixed point, so that lanes can add to them at once. Every term is rounded up.
struct UpperSums {
  double per_unit;

  TEAM_FN explicit UpperSums(double greatest_sum) : per_unit(0x1p62 / greatest_sum) {}
  TEAM_FN static u64 rounded_up(double units) { return i64(units) + 1; }
  // The margin covers the rounding of the terms themselves, and is well inside the tie tolerance.
  TEAM_FN double unit() const { return (1 + 2e-13) / per_unit; }
};

struct BoundedRowArguments {
  Rows graph;
  Rows known;  // The targets that each source may not list. The bounds hold for linked pairs too.
  TargetFilter filter;
  const double* thresholds;  // For each source, the least bound to list. May be null.
  i64 k;                     // Unless this is 0, a list is cut to a few targets that include the k highest bounds.
  SumLists lists;            // Their `start` is given, and leaves enough space.
  Scratch<u64> bound_memory;  // By node.
  Scratch<i32> target_memory;
  Scratch<double> listed_bounds;
  OnChip<i32> counter;
  OnChip<double> workspace;

  TEAM_FN double threshold_of(i64 list) const { return thresholds ? thresholds[list] : 0; }

  // Returns the part of a node's row that can hold the source's targets.
  TEAM_FN Row targets_in(i32 node, i32 source) const {
    const Row row = graph.row(node);
    if (!filter.each_pair_once || filter.roles) return row;
    return {lower_bound(graph.neighbors, row.begin, row.end, source), row.end};
  }

  // Lists those of the targets that the source may list, and clears their bounds.
  TEAM_FN void write(Team& team, i64 list, const NodeList& targets, double unit) const {
    const i32 source = lists.sources[list];
    u64* bounds = bound_memory.of(team);
    clear_row(team, bounds, known, source);
    if (filter.excluded.start) clear_row(team, bounds, filter.excluded, source);
    if (team.leads()) bounds[source] = 0;
    team.sync();
    Shortlist found{targets.nodes, listed_bounds.of(team), targets.size};
    for (i32 i : team.each(0, found.size)) {
      const i32 target = found.nodes[i];
      const bool allowed = !filter.roles || filter.roles_allow(source, target);
      found.scores[i] = i64(bounds[target] * allowed) * unit;
      bounds[target] = 0;
    }
    team.sync();
    const double least = greater(threshold_of(list), unit);
    if (k) found.narrow(team, k, least, 0, workspace.of(team));
    else found.keep_from(team, least);
    for (i32 i : team.each(0, found.size)) {
      lists.targets[lists.start[list] + i] = found.nodes[i];
      lists.sums[lists.start[list] + i] = found.scores[i];
    }
    if (team.leads()) lists.count[list] = found.size;
    team.sync();
    for (i32 i : team.each(0, targets.size + kPack)) found.nodes[i] = 0, found.scores[i] = 0;
  }

 private:
  TEAM_FN static void clear_row(Team& team, u64* bounds, const Rows& rows, i32 source) {
    for (i32 entry : team.each(rows.start[source], rows.start[source + 1])) bounds[rows.neighbors[entry]] = 0;
  }
};
