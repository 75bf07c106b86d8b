// A GPU's SumTable, which sum_table.cuh describes: a hash table of sums, and a list of the slots in use.
#pragma once

#include "lib/fixed_point.cuh"
#include "lib/node_hash.cuh"
#include "topk/search_memory.cuh"

template <bool kOnChip> class SumTable {
 public:
  using Sum = i64;
  static constexpr bool kIsReal = false, kListsOnChip = kOnChip, kAddsBitRows = false;

  TEAM_FN SumTable(const Team& team, const SearchMemory& memory, i64, i64 most, bool)
      : spans_(memory.spans.of(team, team.size())), sums_(memory.sums.of<kOnChip>(team, memory.slots)),
        hash_{memory.keys.length ? memory.keys.of<kOnChip>(team, memory.slots) : nullptr, i32(memory.slots)},
        used_(memory.used.of<kOnChip>(team, memory.capacity + team.size())), size_(memory.counters.of(team, 2)),
        capacity_(memory.capacity) {
    // A table that is no larger than its task needs is quick to clear, and stays in the cache.
    while (hashed() && hash_.capacity >= 4 * most) hash_.capacity /= 2;
    if (team.leads()) size_[0] = size_[1] = 0;
    if (kOnChip)
      for (i32 slot : team.each(0, hash_.capacity)) zero_slot(slot);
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
      return Span{first, last - first, span.term};
    };
    spans_.each_round(team, begin, end, cut, [&](i32 total) {
      for (i32 i = team.lane(); i < total; i += kInFlight * team.size()) {
        i32 node[kInFlight];
        i64 term[kInFlight];
        in_flight(team, i, total, [&](int j, i32 at) {
          const Span one = spans_.position(team, at);
          node[j] = nodes[one.first], term[j] = one.term;
        });
        if (hashed()) {
          in_flight(team, i, total, [&](int j, i32) { add(node[j], term[j]); });
        } else {
          in_flight(team, i, total, [&](int j, i32) { term[j] = atomic_add(sums_ + node[j], term[j]); });
          in_flight(team, i, total, [&](int j, i32) {
            if (term[j] == 0) add_entry(node[j]);
          });
        }
      }
    });
  }

  TEAM_FN bool can_overflow() const { return hashed(); }
  TEAM_FN void exclude(i32 node) { add(node, 1); }

  TEAM_FN void add(i32 node, i64 term) {
    if (full_) return;
    if (hashed()) {
      const InsertedNode inserted = hash_.insert(node);
      add_units<kOnChip>(sums_ + inserted.slot, term);
      if (inserted.is_new) add_entry(inserted.slot);
    } else if (atomic_add(sums_ + node, term) == 0) {
      add_entry(node);
    }
  }

  TEAM_FN void add_again(i32 node, i64 term) { add_units<kOnChip>(sums_ + slot_of(node), term); }
  TEAM_FN i64 sum_of(i32 node) const { return sums_[slot_of(node)]; }

  TEAM_FN i32 size(const Team& team) const {
    team.sync();
    const i32 size = *size_;
    team.sync();
    return size;
  }

  template <bool kErase>
  TEAM_FN i32 read(const Team& team, i32 first, i32 count, double least, i32* nodes, double* sums) {
    for (i32 i = team.lane(); i < count; i += kInFlight * team.size()) {
      i32 slot[kInFlight];
      i64 sum[kInFlight];
      in_flight(team, i, count, [&](int j, i32 at) { slot[j] = used_[first + at]; });
      in_flight(team, i, count, [&](int j, i32) { sum[j] = sums_[slot[j]]; });
      in_flight(team, i, count, [&](int j, i32 at) {
        if (sum[j] >= least) {
          const i32 entry = atomic_add(size_ + 1, 1);
          nodes[entry] = hashed() ? hash_.node_at(slot[j]) : slot[j], sums[entry] = sum[j];
        }
        if (kErase) erase(first + at, slot[j]);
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
      in_flight(team, i, count, [&](int j, i32 at) { erase(at, slot[j]); });
    }
    if (team.leads()) *size_ = 0;
    full_ = false;
    team.sync();
  }

 private:
  Spans spans_;
  i64* sums_;
  NodeHash<> hash_;  // It has no keys where there is a slot for every node.
  i32* used_;
  i32* size_;  // The number of entries, followed by a counter for read().
  i32 capacity_;
  bool full_ = false;

  // A lane takes each step for several items before the next step, so that their waits for memory overlap.
  static constexpr int kInFlight = kOnChip ? 2 : 3;
  template <class Step> TEAM_FN static void in_flight(const Team& team, i32 first, i32 count, Step step) {
#pragma unroll
    for (int j = 0; j < kInFlight; ++j)
      if (first + j * team.size() < count) step(j, first + j * team.size());
  }

  TEAM_FN void add_entry(i32 slot) {
    const i32 entry = atomic_add(size_, 1);
    used_[entry] = slot;
    full_ = entry >= capacity_;  // So each lane adds at most one entry beyond the capacity.
  }
  TEAM_FN bool hashed() const { return hash_.keys; }
  TEAM_FN u32 slot_of(i32 node) const { return hashed() ? hash_.find(node) : node; }
  TEAM_FN void erase(i32 entry, i32 slot) const {
    zero_slot(slot);
    if (!kOnChip) used_[entry] = 0;
  }
  TEAM_FN void zero_slot(i64 slot) const {
    sums_[slot] = 0;
    if (hashed()) hash_.empty_slot(slot);
  }
};
