// What search_task.cuh and marks_task.cuh add up over the nodes that a's row and b's row have in common.
//
//   sums          rows                   result                                                    variant
//   CommonSums    both from `graph`      the count, and the sums of up to two node factors         how many factors
//   CombinedSum   `graph`, `last_rows`   the sum of combine(a's value, b's value) * node factor    a Combine
//
// Each has kernels of its own, since the host compiler makes slower code of one kernel with all seven variants.
#pragma once

#include "pairs/smallest_sum.cuh"
#include "simd/row_search.cuh"

// Numbered as VARIANTS in gpulink/counts/steps.py.
enum Combine { kOne, kProduct, kSum, kMin, kCombines };

// The matrices that hold the longer row of a pair, which is its hub's, and the shorter row.
struct Sides {
  const Rows &hub, &other;
};

// The values of a common node in the two rows.
struct TwoValues {
  double of_hub, of_other;
};

// A hub's row, in which each node is searched for.
struct HubRow {
  const i32* neighbors;
  Row row;

  TEAM_FN bool holds(i32 node) const { return row_holds(neighbors, row, node); }
  TEAM_FN i32 entry(i32 node) const { return entry_of(neighbors, row, node); }
};

struct CommonArguments {
  Rows graph;
  Rows last_rows;
  const double* factors;
  i64 variant;
  i64 is_symmetric;  // Whether `last_rows` is `graph`. A hub's pairs then share its row, whichever end it is.
  const i32* a;
  const i32* b;
  i64* counts;
  double* first_sums;
  double* second_sums;

  template <class Sums> TEAM_FN Sides sides(bool hub_is_b) const {
    if (!Sums::kTwoMatrices) return {graph, graph};
    return {hub_is_b ? last_rows : graph, hub_is_b ? graph : last_rows};
  }

  // Returns what an entry of the shorter row adds. `hub` is a HubRow, or a type that marks that row.
  template <class Sums, class Hub> TEAM_FN Sums term(const Sides& rows, const Hub& hub, i64 entry) const {
    const i32 node = rows.other.neighbors[entry];
    return Sums::of(hub.holds(node), node, factors,
                    [&] { return TwoValues{rows.hub.values[hub.entry(node)], rows.other.values[entry]}; });
  }
};

template <int kFactors> struct CommonSums {
  static constexpr bool kTwoMatrices = false, kValues = false;
  i32 count;
  double first, second;

  // `factors` has a row of zeros, and then a row per node. A miss adds the zeros, so it needs no branch.
  template <class Values> TEAM_FN static CommonSums of(bool common, i32 node, const double* factors, Values) {
    const i64 row = kFactors * ((node + 1ll) & -i64(common));
    return {common, kFactors > 0 ? factors[row] : 0, kFactors > 1 ? factors[row + 1] : 0};
  }

  TEAM_FN void operator+=(const CommonSums& other) {
    count += other.count;
    if (kFactors > 0) first += other.first;
    if (kFactors > 1) second += other.second;
  }

  template <class Lanes> TEAM_FN void write(const Lanes& lanes, i64 pair, const CommonArguments& out) {
    count = lanes.sum(count);
    if (kFactors > 0) first = lanes.sum(first);
    if (kFactors > 1) second = lanes.sum(second);
    if (!lanes.leads()) return;
    out.counts[pair] = count;
    if (kFactors > 0) out.first_sums[pair] = first;
    if (kFactors > 1) out.second_sums[pair] = second;
  }
};

template <int kCombine> struct CombinedSum {
  static constexpr bool kTwoMatrices = true, kValues = kCombine != kOne;
  static constexpr int kKind = kCombine;
  double sum;

  // `factors` has one for each node, or is null. values() gives the TwoValues, and is called only for a hit.
  template <class Values> TEAM_FN static CombinedSum of(bool common, i32 node, const double* factors, Values values) {
    if constexpr (!kValues) {
      return {common * (factors ? factors[node & -i32(common)] : 1)};  // A miss reads node 0, which is cached.
    } else {
      if (!common) return {};
      const auto [x, y] = values();
      const double factor = factors ? factors[node] : 1;
      // The product of two small values could underflow, though a large factor would bring it back in range.
      if (kCombine == kProduct) return {greater(x, y) * factor * lesser(x, y)};
      return {(kCombine == kSum ? x + y : lesser(x, y)) * factor};
    }
  }

  TEAM_FN void operator+=(const CombinedSum& other) { sum += other.sum; }

  template <class Lanes> TEAM_FN void write(const Lanes& lanes, i64 pair, const CommonArguments& out) {
    sum = lanes.sum(sum);
    if (lanes.leads()) out.first_sums[pair] = unless_tiny(sum);
  }
};
