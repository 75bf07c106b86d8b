// The arguments that the two top-k kernels share. gpulink/topk/step.py fills them in.
#pragma once

#include "lib/rows.cuh"
#include "topk/divisor.cuh"
#include "topk/hubs.cuh"
#include "topk/row_terms.cuh"
#include "topk/sum_lists.cuh"

// Rounding a term errs by up to half a unit. A sum with this many units for each term is well within the tie tolerance.
constexpr double kUnitsPerTerm = 0x1p41;

// What a path is multiplied by for each node that it passes through. No factor is negative.
struct NodeFactors {
  const double* values;  // Null where every factor is 1.
  i64 by_degree;  // Whether `values` is indexed by the length of a node's row, and not by node.
  i64 falling;  // Whether a higher degree never has a higher factor.
};

// Which targets a source may list.
struct TargetFilter {
  i64 neighbors;  // What happens to the targets that the source is known to have: one of the enum below.
  Rows excluded;  // May be null.
  const u8* roles;  // Null where every node is both a source and a target.
  i64 each_pair_once;  // Whether a pair that either end could list is listed only by the lower one.

  enum Neighbors { kExcluded, kIfReached, kAlways };
  enum Role { kSource = 1, kTarget = 2 };

  TEAM_FN bool roles_allow(i32 source, i32 target) const {
    const bool listed_by_target =
        each_pair_once & (target < source) & (roles[target] & kSource) & (roles[source] >= kTarget);
    return (roles[target] >= kTarget) & !listed_by_target;
  }
};

// What a step needs if its links have values.
struct LinkValues {
  const double* greatest;  // The greatest value in each row of R.
  i64 combine;  // One of RowTerms::Combine.
  double least_sum;  // A lower sum counts as 0.
};

// Extends paths by one link:   S[a, b] = sum over u of combine(L[a, u], R[u, b]) * factor[u]
// The u of a source a are its middle nodes. For a plain index, L and R are both the graph. For paths of more than
// two links, L is the result of the step before. Unless R has values, `combine` is the product.
struct PathStep {
  Rows graph;  // R
  Rows first;  // L, unless `via` is given.
  Rows known;  // The targets that each source is linked to.
  i64 is_undirected;  // Whether `first` and `graph` are one symmetric matrix, which has all the entries of `known`.
  LinkValues values;
  i64 n_nodes;
  i64 max_degree;
  SumLists via;  // The rows of L, or null for those of `first`. Null sums count as 1.
  NodeFactors factors;
  double least_term;  // No term that needs rounding is smaller. Infinity accepts sums of any precision.
  Hubs hubs;
  TargetFilter filter;
  Divisor divisor;  // Only sums_above takes one, and only for paths of two links.
  // What the divisor takes for the degree of a source and of a target. Null for their degrees in `graph`.
  const double* source_sizes;
  const double* target_sizes;

  TEAM_FN double size_of(const double* sizes, i32 node) const { return sizes ? sizes[node] : graph.degree(node); }

  TEAM_FN double factor_of(i32 node) const {
    return factors.values ? factors.values[factors.by_degree ? graph.degree(node) : node] : 1;
  }
};

// One task: the targets of one source, from `first` to before `stop`, whose sums reach the threshold.
struct SourceSearch {
  i64 list;
  i32 source, first, stop;
  double threshold;
};

// The tasks of one launch.
struct SearchTasks {
  const i32* lists;  // The list that each task fills. Null where task i fills list i.
  const i32* target_ranges;  // For each list, its first target and the one after its last. Null for all.
  const double* thresholds;  // For each list, the least sum to include. Null for any positive sum.

  TEAM_FN double threshold_of(i64 list) const { return thresholds ? thresholds[list] : 0; }

  TEAM_FN SourceSearch at(i64 task, const PathStep& step, const i32* sources) const {
    const i64 list = lists ? lists[task] : task;
    const i32 source = sources[list], stop = target_ranges ? target_ranges[2 * list + 1] : step.n_nodes;
    const bool only_higher = step.filter.each_pair_once && !step.filter.roles;
    const i32 first = greater(target_ranges ? target_ranges[2 * list] : 0, only_higher ? source + 1 : 0);
    double threshold = threshold_of(list);
    if (step.divisor.is_given()) {
      threshold = step.divisor.least_count(threshold, step.size_of(step.source_sizes, source));
      if (!step.graph.values) threshold = ceil(threshold);
    }
    return {list, source, first, stop, threshold};
  }
};
