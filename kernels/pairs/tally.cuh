// Where two-step walks from one node end: a cell per end node, which many lanes add to.
#pragma once

#include "lib/rows.cuh"

// A number of walks and, if kWeighted, the sum of their weights.
template <bool kWeighted> struct Walked {
  i64 count;
  double weight;

  TEAM_FN void operator+=(Walked other) {
    count += other.count;
    if (kWeighted) weight += other.weight;
  }
  TEAM_FN Walked through(double node_weight) const { return {count, kWeighted ? weight * node_weight : 0}; }
  template <class Lanes> TEAM_FN Walked total(const Lanes& lanes) const {
    return {lanes.sum(count), kWeighted ? lanes.sum(weight) : 0};
  }
};

template <class Count> struct CountCell {
  static constexpr bool kWeighted = false;
  Count count;

  TEAM_FN static CountCell one_walk(double) { return {1}; }
  TEAM_FN void add(CountCell walk) { atomic_add(&count, walk.count); }
  TEAM_FN Walked<false> read() const { return {count, 0}; }
  TEAM_FN Walked<false> settled() const { return read(); }
};

// One 128-bit integer: the count, then the weights' sum with 32 whole and 64 fractional bits. Integer
// sums are exact in any order. A weight lies in [0, 1], and is kept to within 2^-64.
struct alignas(16) WeightCell {
  static constexpr bool kWeighted = true;
  u64 fraction, count_and_whole;

  static constexpr double kOne = 18446744073709551616.0;

  TEAM_FN static WeightCell one_walk(double weight) {
    return weight < 1 ? WeightCell{u64(weight * kOne), 1ull << 32} : WeightCell{0, (1ull << 32) + 1};
  }
  TEAM_FN void add(WeightCell walk) {
    const bool carry = atomic_add(&fraction, walk.fraction) + walk.fraction < walk.fraction;
    atomic_add(&count_and_whole, walk.count_and_whole + carry);
  }
  // The same in 32-bit pieces, the widest that a GPU adds on-chip without a loop of retries.
  TEAM_FN void add_on_chip(WeightCell walk) {
    u32* pieces = (u32*)this;
    const u32 low = walk.fraction;
    const u64 high = (walk.fraction >> 32) + (atomic_add(pieces, low) + low < low);
    const u32 whole = u32(walk.count_and_whole) + ((atomic_add(pieces + 1, high) + high) >> 32);
    if (whole) atomic_add(pieces + 2, whole);
    atomic_add(pieces + 3, 1);
  }
  TEAM_FN Walked<true> read() const {
    return {i64(count_and_whole >> 32), i32(count_and_whole) + double(i64(fraction >> 1)) * (2 / kOne)};
  }
  // A cell that is read often can hold its value ready, times its own node's weight, once all is added.
  TEAM_FN void settle(double node_weight) { *this = {bits_of(read().weight * node_weight), count_and_whole >> 32}; }
  TEAM_FN Walked<true> settled() const { return {i64(count_and_whole), double_of(fraction)}; }
};

// The cell of a kernel's variant 0, 1 or 2, as in CELLS of gpulink/counts/walks.py. A count never passes
// the greatest degree; halving its size keeps more of a CPU's tally in the first cache.
template <int kKind> struct CellOf { using Type = CountCell<u32>; };
template <> struct CellOf<1> { using Type = WeightCell; };
#if !GPU_TEAMS
template <> struct CellOf<2> { using Type = CountCell<u16>; };
#endif

// A node's slot. With a slot for every node of a graph it is the id less `first`. A GPU
// cannot give that many to each of its thousands of teams, so there a light task has a hash table.
struct Slots {
  i32* keys;     // a node's id plus one
  i32 n_hashed;  // a power of two; 0 where every node has a slot
  i32 first;     // the node of slot 0, where every node has a slot

  TEAM_FN bool hashed() const { return GPU_TEAMS && n_hashed; }
  TEAM_FN u32 home(i32 node) const { return u64(u32(node) * 0x9E3779B1u) * u32(n_hashed) >> 32; }

  TEAM_FN i64 insert(i32 node) const {
    if (!hashed()) return i64(node) - first;
    for (u32 slot = home(node);; slot = (slot + 1) & (n_hashed - 1)) {
      const i32 found = atomic_cas(keys + slot, 0, node + 1);
      if (found == 0 || found == node + 1) return slot;
    }
  }

  TEAM_FN i32 node_at(u32 slot) const { return hashed() ? keys[slot] - 1 : first + slot; }

  // For a node that was never inserted, an unused slot, whose cell reads as no walks.
  TEAM_FN i64 find(i32 node) const {
    if (!hashed()) return i64(node) - first;
    u32 slot = home(node);
    while (keys[slot] != 0 && keys[slot] != node + 1) slot = (slot + 1) & (n_hashed - 1);
    return slot;
  }
};

// Adds the walks that go on from `middle` to each of its neighbours.
template <bool kOnChip = false, class Cell, class Lanes>
TEAM_FN void step_from(const Lanes& lanes, const i32* neighbors, Row middle, double weight, Slots slots,
                       Cell* cells) {
  const auto walk = Cell::one_walk(weight);
  UNROLL_4
  for (Counter<i32, i32> entry = middle.begin + lanes.lane(); entry < middle.end; entry += lanes.size()) {
    Cell& cell = cells[slots.insert(neighbors[entry])];
    if constexpr (kOnChip && Cell::kWeighted) cell.add_on_chip(walk);
    else cell.add(walk);
  }
}
