// Where two-step walks from one node end: a cell per end node, which many lanes add to.
#pragma once

#include "rows.cuh"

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

template <bool kWeighted> struct Cell {
  u32 count;

  TEAM_FN static Cell one_walk(double) { return {1}; }
  TEAM_FN void add(Cell walk) { atomic_add(&count, walk.count); }
  TEAM_FN Walked<false> read() const { return {count, 0}; }
  TEAM_FN Walked<false> settled() const { return read(); }
};

// One 128-bit integer: the count, then the weights' sum with 32 whole and 64 fractional bits. Integer
// sums are exact in any order. A weight lies in [0, 1], and is kept to within 2^-64.
template <> struct alignas(16) Cell<true> {
  u64 fraction, count_and_whole;

  static constexpr double kOne = 18446744073709551616.0;

  TEAM_FN static Cell one_walk(double weight) {
    return weight < 1 ? Cell{u64(weight * kOne), 1ull << 32} : Cell{0, (1ull << 32) + 1};
  }
  TEAM_FN void add(Cell walk) {
    const bool carry = atomic_add(&fraction, walk.fraction) + walk.fraction < walk.fraction;
    atomic_add(&count_and_whole, walk.count_and_whole + carry);
  }
  // The same in 32-bit pieces, the widest that a GPU adds on-chip without a loop of retries.
  TEAM_FN void add_on_chip(Cell walk) {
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

// A node's slot among `mask + 1`. With a slot for every node of a graph it is the id's low bits. A GPU
// cannot give that many to each of its thousands of teams, so there a light task has a hash table.
struct Slots {
  u32 mask;
  i32* keys;  // a node's id plus one; null where every node has a slot
  i32 first;  // the node of slot 0, where every node has a slot

  TEAM_FN bool hashed() const { return GPU_TEAMS && keys; }
  TEAM_FN u32 home(i32 node) const { return u64(u32(node) * 0x9E3779B1u) * (mask + 1) >> 32; }

  TEAM_FN u32 insert(i32 node) const {
    if (!hashed()) return (node - first) & mask;
    for (u32 slot = home(node);; slot = (slot + 1) & mask) {
      const i32 found = atomic_cas(keys + slot, 0, node + 1);
      if (found == 0 || found == node + 1) return slot;
    }
  }

  TEAM_FN i32 node_at(u32 slot) const { return hashed() ? keys[slot] - 1 : first + slot; }

  // For a node that was never inserted, an unused slot, whose cell reads as no walks.
  TEAM_FN u32 find(i32 node) const {
    if (!hashed()) return (node - first) & mask;
    u32 slot = home(node);
    while (keys[slot] != 0 && keys[slot] != node + 1) slot = (slot + 1) & mask;
    return slot;
  }
};

// Adds the walks that go on from `middle` to each of its neighbours.
template <bool kOnChip = false, bool kWeighted, class Lanes>
TEAM_FN void step_from(const Lanes& lanes, const i32* neighbors, Row middle, double weight, Slots slots,
                       Cell<kWeighted>* cells) {
  const auto walk = Cell<kWeighted>::one_walk(weight);
  UNROLL_4
  for (Counter<i32, i32> entry = middle.begin + lanes.lane(); entry < middle.end; entry += lanes.size()) {
    Cell<kWeighted>& cell = cells[slots.insert(neighbors[entry])];
    if constexpr (kOnChip && kWeighted) cell.add_on_chip(walk);
    else cell.add(walk);
  }
}
