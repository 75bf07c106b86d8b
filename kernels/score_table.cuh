// Integer sums by node for one source, and the way that lanes spread over rows to add to them. The CPU
// has a sum for every node; a GPU's teams have hash tables of a set size, which can fill up.
#pragma once

#include "team.cuh"

// Hands out consecutive arrays.
struct Memory {
  char* next;
  template <class T> TEAM_FN T* take(i64 count) {
    T* array = (T*)next;
    next += (count * i64(sizeof(T)) + 15) & -16;
    return array;
  }
};

// Consecutive positions, and what a visit to each of them is given.
struct Span {
  i32 first = 0, length = 0;
  i64 weight = 0;
  i32 owner = 0;
};

#if GPU_TEAMS
class Spans {
 public:
  TEAM_FN Spans(const Team& team, Memory& on_chip) : spans_(on_chip.take<Span>(team.size())) {}

  // visit(span, position) over span_of(i) for each i in a range. The lanes deal out the positions of many
  // spans at once, so that short spans leave none idle and long ones hold up none.
  template <class SpanOf, class Visit>
  TEAM_FN void visit(const Team& team, i64 begin, i64 end, SpanOf span_of, Visit visit) const {
    for (i64 i : team.rounds(begin, end)) {
      Span span = i < end ? span_of(i) : Span{};
      i32 total;
      const i32 before = team.scan(span.length, total);
      if (total == 0) continue;
      spans_[team.lane()] = {span.first - before, before, span.weight, span.owner};
      team.sync();
      for (i32 place = team.lane(); place < total; place += team.size()) {
        i32 found = 0;
#pragma unroll
        for (i32 step = team.size() / 2; step > 0; step /= 2) found += spans_[found + step].length <= place ? step : 0;
        visit(spans_[found], spans_[found].first + place);
      }
      team.sync();
    }
  }

 private:
  Span* spans_;  // with running totals in place of lengths
};

template <bool kOnChip> class ScoreTable {
 public:
  // `slots` is a power of two, or the number of nodes, which then need no keys.
  TEAM_FN ScoreTable(const Team& team, Memory& on_chip, Memory& memory, i32 slots, i32 room, i64 n_nodes, i64 most)
      : sums_(memory.take<i64>(slots)), keys_(slots < n_nodes ? memory.take<i32>(slots) : nullptr),
        used_(memory.take<i32>(room + team.size())), size_(on_chip.take<i32>(1)), slots_(slots), room_(room) {
    // A table that is no larger than its task needs is quick to clear, and stays in the cache.
    while (keys_ && slots_ >= 4 * most) slots_ /= 2;
    if (team.leads()) *size_ = 0;
    if (kOnChip) for (i64 slot : team.each(0, slots_)) wipe(slot);
    team.sync();
  }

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
    if (!fresh) return;
    const i32 place = atomic_add(size_, 1);
    used_[place] = slot;
    full_ = place >= room_;  // each lane passes the limit once at most
  }

  TEAM_FN i64* sum_of(i32 node) const {
    u32 slot = node;
    if (keys_) for (slot = home(node); keys_[slot] != node + 1;) slot = next(slot);
    return sums_ + slot;
  }

  // The number of nodes so far. Above the table's room, some were left out.
  TEAM_FN i32 size(const Team& team) const {
    team.sync();
    const i32 size = *size_;
    team.sync();
    return size;
  }
  TEAM_FN i32 node(i64 place) const { return keys_ ? keys_[used_[place]] - 1 : used_[place]; }
  TEAM_FN i64 sum(i64 place) const { return sums_[used_[place]]; }
  TEAM_FN void forget(i64 place) const {
    wipe(used_[place]);
    if (!kOnChip) used_[place] = 0;
  }
  TEAM_FN void restart(const Team& team) {
    if (team.leads()) *size_ = 0;
    team.sync();
  }

 private:
  i64* sums_;
  i32 *keys_, *used_, *size_;
  i32 slots_, room_;
  bool full_ = false;

  TEAM_FN u32 home(i32 node) const { return u64(u32(node) * 0x9E3779B1u) * u32(slots_) >> 32; }
  TEAM_FN u32 next(u32 slot) const { return (slot + 1) & (slots_ - 1); }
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
#else
struct Spans {
  TEAM_FN Spans(const Team&, Memory&) {}
  template <class SpanOf, class Visit>
  TEAM_FN void visit(const Team&, i64 begin, i64 end, SpanOf span_of, Visit visit) const {
    for (i64 i = begin; i < end; ++i) {
      const Span span = span_of(i);
      for (i64 at = span.first, stop = at + span.length; at < stop; ++at) visit(span, at);
    }
  }
};

template <bool> class ScoreTable {
 public:
  TEAM_FN ScoreTable(const Team& team, Memory&, Memory& memory, i32, i32 room, i64, i64)
      : sums_(team.scratch<i64>()), used_(memory.take<i32>(room + 1)) {}

  TEAM_FN void add(i32 node, i64 weight) {
    const i64 sum = sums_[node];
    used_[size_] = node;  // written in any case: a branch on whether the node is new would be a coin toss
    size_ += sum == 0;
    sums_[node] = sum + weight;
  }
  TEAM_FN i64* sum_of(i32 node) const { return sums_ + node; }
  TEAM_FN i32 size(const Team&) const { return size_; }
  TEAM_FN i32 node(i64 place) const { return used_[place]; }
  TEAM_FN i64 sum(i64 place) const { return sums_[used_[place]]; }
  TEAM_FN void forget(i64 place) const { sums_[used_[place]] = 0; }
  TEAM_FN void restart(const Team&) { size_ = 0; }

 private:
  i64* sums_;
  i32* used_;
  i64 size_ = 0;
};
#endif
