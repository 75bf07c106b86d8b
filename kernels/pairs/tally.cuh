// A tally counts the two-step walks from one node by their end. It has a cell per end node, which many lanes add to.
#pragma once

#include "lib/fixed_point.cuh"
#include "lib/node_hash.cuh"
#include "lib/rows.cuh"

// A number of walks and, if kFactors, the sum over them of the product of their inner nodes' factors.
template <bool kFactors> struct Walked {
  i64 count;
  double sum;

  TEAM_FN void operator+=(Walked other) {
    count += other.count;
    if (kFactors) sum += other.sum;
  }
  TEAM_FN Walked through(double node_factor) const { return {count, kFactors ? sum * node_factor : 0}; }
  template <class Lanes> TEAM_FN Walked total(const Lanes& lanes) const {
    return {lanes.sum(count), kFactors ? lanes.sum(sum) : 0};
  }
};
using WalkedWithFactors = Walked<true>;  // Both kinds have this size.
static_assert(sizeof(WalkedWithFactors) == 16);

template <class Count> struct CountCell {
  static constexpr bool kFactors = false;
  Count count;

  TEAM_FN static CountCell one_walk(double) { return {1}; }
  template <bool kOnChip> TEAM_FN void add(CountCell walk) { atomic_add(&count, walk.count); }
  TEAM_FN Walked<false> read() const { return {count, 0}; }
  TEAM_FN Walked<false> settled() const { return read(); }
};

// A count and a sum of factors, in fixed point so that the order of the walks does not matter.
struct FactorCell {
  static constexpr bool kFactors = true;
  CountedSum walks;

  TEAM_FN static FactorCell one_walk(double factor) { return {CountedSum::of(factor)}; }
  template <bool kOnChip> TEAM_FN void add(FactorCell walk) { walks.add<kOnChip>(walk.walks); }
  TEAM_FN Walked<true> read() const { return {walks.count(), walks.value()}; }

  // Once all walks are added, a cell that will be read often can be converted to floating point in place, and
  // multiplied by its own node's factor. From then on it must be read with settled().
  TEAM_FN void settle(double node_factor) { walks = {bits_of(walks.value() * node_factor), u64(walks.count())}; }
  TEAM_FN Walked<true> settled() const { return {i64(walks.count_and_whole), double_of(walks.fraction)}; }
};

// The kinds of cell, numbered as CELLS in gpulink/counts/walks.py. A count never exceeds the greatest degree, so
// 16 bits often suffice, and then more of a CPU's tally stays in the L1 cache.
template <int kKind> struct CellOf { using Type = CountCell<u32>; };
template <> struct CellOf<1> { using Type = FactorCell; };
#if !GPU_TEAMS
template <> struct CellOf<2> { using Type = CountCell<u16>; };
#endif

// Adds the walks that go on from `middle` to each of its neighbours.
template <bool kOnChip = false, class Cell, class Lanes>
TEAM_FN void step_from(const Lanes& lanes, const i32* neighbors, Row middle, double factor, NodeSlots slots,
                       Cell* cells) {
  const auto walk = Cell::one_walk(factor);
  UNROLL_4
  for (Counter<i32, i32> entry = middle.begin + lanes.lane(); entry < middle.end; entry += lanes.size()) {
    cells[slots.insert(neighbors[entry])].template add<kOnChip>(walk);
  }
}
