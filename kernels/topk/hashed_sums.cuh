// A GPU's ScoreTable: see score_table.cuh.
#pragma once

#include "topk/spans.cuh"

template <bool kOnChip> class ScoreTable {
 public:
  // `slots` is a power of two, or the number of nodes, which then need no keys.
  TEAM_FN ScoreTable(const Team& team, Carver& on_chip, Carver& memory, i32 slots, i32 room, i64 n_nodes, i64 most,
                     bool)
      : spans_(team, on_chip), sums_(memory.take<i64>(slots)),
        keys_(slots < n_nodes ? memory.take<i32>(slots) : nullptr), used_(memory.take<i32>(room + team.size())),
        size_(on_chip.take<i32>(2)), slots_(slots), room_(room) {
    // A table that is no larger than its task needs is quick to clear, and stays in the cache.
    while (keys_ && slots_ >= 4 * most) slots_ /= 2;
    if (team.leads()) size_[0] = size_[1] = 0;
    if (kOnChip)
      for (i32 slot : team.each(0, slots_)) wipe(slot);
    team.sync();
  }

  template <class SpanOf> TEAM_FN void add_spans(const Team& team, i32 begin, i32 end, const i32* nodes, i32 least,
                                                 i32 stop, double, SpanOf span_of) {
    const auto cut = [&](i32 i) {
      const Span span = span_of(i);
      i32 first = span.first, last = stop ? span.first : span.first + span.length;
      // Two binary searches in step, so that each waits for memory while the other does.
      for (i32 length = least || stop ? span.length : 0; length > 0; length /= 2) {
        const i32 half = (length + 1) / 2;
        first += least && nodes[first + half - 1] < least ? half : 0;
        last += stop && nodes[last + half - 1] < stop ? half : 0;
      }
      return Span{first, last - first, span.weight};
    };
    spans_.each_round(team, begin, end, cut, [&](i32 total) {
      for (i32 i = team.lane(); i < total; i += kInFlight * team.size()) {
        i32 node[kInFlight];
        i64 weight[kInFlight];
        in_flight(team, i, total, [&](int j, i32 at) {
          const Span one = spans_.position(team, at);
          node[j] = nodes[one.first], weight[j] = one.weight;
        });
        if (keys_) {
          in_flight(team, i, total, [&](int j, i32) { add(node[j], weight[j]); });
        } else {
          in_flight(team, i, total, [&](int j, i32) { weight[j] = atomic_add(sums_ + node[j], weight[j]); });
          in_flight(team, i, total, [&](int j, i32) {
            if (weight[j] == 0) take_place(node[j]);
          });
        }
      }
    });
  }

  TEAM_FN bool can_fill() const { return keys_; }
  TEAM_FN void bar(i32 node) { add(node, 1); }

  TEAM_FN void add(i32 node, i64 weight) {
    if (full_) return;
    u32 slot = node;
    bool fresh;
    if (keys_) {
      i32 found;
      for (slot = home(node); (found = atomic_cas(keys_ + slot, 0, node + 1)) && found != node + 1;) slot = next(slot);
      fresh = found == 0;
      add_to(slot, weight);
    } else {
      fresh = atomic_add(sums_ + slot, weight) == 0;
    }
    if (fresh) take_place(slot);
  }

  TEAM_FN void add_again(i32 node, i64 weight) { add_to(slot_of(node), weight); }
  TEAM_FN i64 sum_of(i32 node) const { return sums_[slot_of(node)]; }

  TEAM_FN i32 size(const Team& team) const {
    team.sync();
    const i32 size = *size_;
    team.sync();
    return size;
  }

  template <bool kForget>
  TEAM_FN i32 read(const Team& team, i32 first, i32 count, double least, i32* nodes, double* sums) {
    for (i32 i = team.lane(); i < count; i += kInFlight * team.size()) {
      i32 slot[kInFlight];
      i64 sum[kInFlight];
      in_flight(team, i, count, [&](int j, i32 at) { slot[j] = used_[first + at]; });
      in_flight(team, i, count, [&](int j, i32) { sum[j] = sums_[slot[j]]; });
      in_flight(team, i, count, [&](int j, i32 at) {
        if (sum[j] >= least) {
          const i32 place = atomic_add(size_ + 1, 1);
          nodes[place] = keys_ ? keys_[slot[j]] - 1 : slot[j], sums[place] = sum[j];
        }
        if (kForget) forget(first + at, slot[j]);
      });
    }
    team.sync();
    const i32 found = size_[1];
    team.sync();
    if (team.leads()) size_[1] = 0;
    return found;
  }

  TEAM_FN void clear(const Team& team, i32 count) {
    for (i32 i = team.lane(); i < count; i += kInFlight * team.size()) {
      i32 slot[kInFlight];
      in_flight(team, i, count, [&](int j, i32 at) { slot[j] = used_[at]; });
      in_flight(team, i, count, [&](int j, i32 at) { forget(at, slot[j]); });
    }
    if (team.leads()) *size_ = 0;
    full_ = false;
    team.sync();
  }

 private:
  Spans spans_;
  i64* sums_;
  i32 *keys_, *used_;
  i32* size_;  // and then a count for read()
  i32 slots_, room_;
  bool full_ = false;

  // A lane takes each step for several items before the next step, so that their waits for memory overlap.
  static constexpr int kInFlight = kOnChip ? 2 : 3;
  template <class Step> TEAM_FN static void in_flight(const Team& team, i32 first, i32 count, Step step) {
#pragma unroll
    for (int j = 0; j < kInFlight; ++j)
      if (first + j * team.size() < count) step(j, first + j * team.size());
  }

  TEAM_FN void take_place(i32 slot) {
    const i32 place = atomic_add(size_, 1);
    used_[place] = slot;
    full_ = place >= room_;  // each lane passes the limit once at most
  }
  TEAM_FN u32 home(i32 node) const { return u64(u32(node) * 0x9E3779B1u) * u32(slots_) >> 32; }
  TEAM_FN u32 next(u32 slot) const { return (slot + 1) & (slots_ - 1); }
  TEAM_FN u32 slot_of(i32 node) const {
    u32 slot = node;
    if (keys_)
      for (slot = home(node); keys_[slot] != node + 1;) slot = next(slot);
    return slot;
  }
  TEAM_FN void forget(i32 place, i32 slot) const {
    wipe(slot);
    if (!kOnChip) used_[place] = 0;
  }
  TEAM_FN void wipe(i64 slot) const {
    sums_[slot] = 0;
    if (keys_) keys_[slot] = 0;
  }
  // On-chip memory adds only 32 bits in one step.
  TEAM_FN void add_to(u32 slot, i64 weight) const {
    if (!kOnChip) return void(atomic_add(sums_ + slot, weight));
    u32* halves = (u32*)(sums_ + slot);
    const u32 low = weight;
    const bool carry = low != 0 && atomic_add(halves, low) + low < low;
    atomic_add(halves + 1, u32(weight >> 32) + carry);
  }
};
