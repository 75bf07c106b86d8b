// Integer sums by node for one source. The CPU has a sum for every node; a GPU's teams have hash tables of a
// set size, which can fill up. Nodes take places in the order that they first come, the barred ones first.
// `most` is the most additions to come, and `one_pass` says that each place will be read once, and forgotten.
#pragma once

#include "pack.cuh"
#include "spans.cuh"

// The power of two that takes this total weight nearest to 2^63. There is a little to spare, so that a total
// such as 1/2 + 1/3 + 1/6 gets one scale however it was rounded.
TEAM_FN double scale_for(double total) { return double_of((2 * 1023 + 62 - (bits_of(total * 1.001 + 0x1p-900) >> 52)) << 52); }

#if GPU_TEAMS
template <bool kOnChip> class ScoreTable {
 public:
  // `slots` is a power of two, or the number of nodes, which then need no keys.
  TEAM_FN ScoreTable(const Team& team, Memory& on_chip, Memory& memory, i32 slots, i32 room, i64 n_nodes, i64 most, bool)
      : spans_(team, on_chip), sums_(memory.take<i64>(slots)), keys_(slots < n_nodes ? memory.take<i32>(slots) : nullptr),
        used_(memory.take<i32>(room + team.size())), size_(on_chip.take<i32>(1)), slots_(slots), room_(room) {
    // A table that is no larger than its task needs is quick to clear, and stays in the cache.
    while (keys_ && slots_ >= 4 * most) slots_ /= 2;
    if (team.leads()) *size_ = 0;
    if (kOnChip) for (i32 slot : team.each(0, slots_)) wipe(slot);
    team.sync();
  }

  // Adds each span's weight to those of its ascending nodes from `least` to before `stop`, unless that is 0.
  template <class SpanOf>
  TEAM_FN void add_spans(const Team& team, i32 begin, i32 end, const i32* nodes, i32 least, i32 stop, SpanOf span_of) {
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
    spans_.visit(team, begin, end, cut, [&](i64 weight, i32 at) { add(nodes[at], weight); });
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
    if (!fresh) return;
    const i32 place = atomic_add(size_, 1);
    used_[place] = slot;
    full_ = place >= room_;  // each lane passes the limit once at most
  }

  // These two are for a node that has a place.
  TEAM_FN void add_again(i32 node, i64 weight) { add_to(slot_of(node), weight); }
  TEAM_FN i64 sum_of(i32 node) const { return sums_[slot_of(node)]; }

  // The number of nodes so far. Above the table's room, some were left out.
  TEAM_FN i32 size(const Team& team) const {
    team.sync();
    const i32 size = *size_;
    team.sync();
    return size;
  }

  template <bool kForget> TEAM_FN void read(const Team& team, i32 first, i32 count, i32* nodes, double* sums) {
    for (i32 i : team.each(0, count)) {
      const i32 slot = used_[first + i];
      nodes[i] = keys_ ? keys_[slot] - 1 : slot, sums[i] = sums_[slot];
      if (kForget) forget(first + i);
    }
  }

  // Empties the table, whose places from `count` on are forgotten already.
  TEAM_FN void clear(const Team& team, i32 count) {
    for (i32 place : team.each(0, count)) forget(place);
    if (team.leads()) *size_ = 0;
    full_ = false;
    team.sync();
  }

 private:
  Spans spans_;
  i64* sums_;
  i32 *keys_, *used_, *size_;
  i32 slots_, room_;
  bool full_ = false;

  TEAM_FN u32 home(i32 node) const { return u64(u32(node) * 0x9E3779B1u) * u32(slots_) >> 32; }
  TEAM_FN u32 next(u32 slot) const { return (slot + 1) & (slots_ - 1); }
  TEAM_FN u32 slot_of(i32 node) const {
    u32 slot = node;
    if (keys_) for (slot = home(node); keys_[slot] != node + 1;) slot = next(slot);
    return slot;
  }
  TEAM_FN void forget(i64 place) const {
    wipe(used_[place]);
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
#else
template <bool> class ScoreTable {
 public:
  static constexpr i64 kMostLoose = 768;  // MOST_LOOSE in gpulink/ranking/teams.py

  TEAM_FN ScoreTable(const Team& team, Memory&, Memory& memory, i32, i32 room, i64, i64 most, bool one_pass)
      : sums_(team.scratch<u64>()), used_(memory.take<i32>(room + 8)), weights_(memory.take<i64>(kMostLoose)),
        loose_(one_pass && most + 32 <= kMostLoose) {}

  template <class SpanOf> TEAM_FN void add_spans(const Team&, i32 begin, i32 end, const i32* nodes, i32 least, i32 stop, SpanOf span_of) {
#ifdef __AVX512F__
    if (loose_ && !stop) return add_loosely(begin, end, nodes, least, span_of);
#endif
    for (i64 i = begin; i < end; ++i) {
      const Span span = span_of(i);
      const i32 *first = nodes + span.first, *last = first + span.length;
      if (stop) last = first + lower_bound(first, 0, span.length, stop);
      if (least == 0) while (first < last) add(*first++, span.weight);
      else while (first < last && last[-1] >= least) add(*--last, span.weight);  // backwards, which spares a search
    }
  }

  static constexpr bool can_fill() { return false; }

  // No sum can make up for this, so a barred node that takes a second place is still below every bar.
  TEAM_FN void bar(i32 node) { used_[size_++] = node, sums_[node] = 1ull << 63; }

  TEAM_FN void add(i32 node, i64 weight) {
    used_[size_] = node;  // written in any case: a branch on whether the node is new would be a coin toss
    size_ += __builtin_sub_overflow(sums_[node], u64(weight), sums_ + node);
  }
  TEAM_FN void add_again(i32 node, i64 weight) { sums_[node] -= weight; }
  TEAM_FN i64 sum_of(i32 node) const { return -sums_[node]; }
  TEAM_FN i32 size(const Team&) const { return size_; }

  template <bool kForget> TEAM_FN void read(const Team&, i32 first, i32 count, i32* nodes, double* sums) {
    u64* whole = (u64*)sums;
    each_place(first, count, [&](i64 i, i32 node) {
      whole[i] = sums_[node];
      if (kForget) sums_[node] = 0;
    });
    for (i64 i = 0; i < count; i += 8) {
      i64 some[8];
      __builtin_memcpy(some, whole + i, sizeof some);
      __builtin_memcpy(nodes + i, used_ + first + i, 8 * sizeof(i32));
      for (int j = 0; j < 8; ++j) sums[i + j] = -double(some[j]);
    }
  }

  TEAM_FN void clear(const Team&, i32 count) {
    each_place(0, count, [&](i64, i32 node) { sums_[node] = 0; });
    size_ = 0;
  }

 private:
  u64* sums_;  // negated, so that the subtraction's borrow tells a node's first weight
  i32* used_;
  i64* weights_;
  bool loose_;
  i64 size_ = 0;

  // Four at a time, with the first barred node making up the number.
  template <class Visit> TEAM_FN void each_place(i32 first, i32 count, Visit visit) {
    i32* nodes = used_ + first;
    nodes[count] = nodes[count + 1] = nodes[count + 2] = used_[0];
    for (i64 i = 0; i < count; i += 4)
      for (int j = 0; j < 4; ++j) visit(i + j, nodes[i + j]);
  }

#ifdef __AVX512F__
  // Short rows cost a mispredicted branch each, unless they are first copied end to end. A node then takes a
  // place each time that it comes, and reads as 0 at all but the first.
  template <class SpanOf> TEAM_FN void add_loosely(i64 begin, i64 end, const i32* nodes, i32 least, SpanOf span_of) {
    const i64 first = size_;
    for (i64 i = begin; i < end; ++i) {
      const Span span = span_of(i);
      i32 done = 0;
      do {
        const u32 within = _bzhi_u32(~0u, lesser(span.length - done, 32));
        for (int half = 0; half < 32; half += 16) {
          const __m512i some = _mm512_maskz_loadu_epi32(within >> half, nodes + span.first + done + half);
          const __mmask16 wanted = _mm512_mask_cmpge_epi32_mask(within >> half, some, _mm512_set1_epi32(least));
          _mm512_storeu_si512(used_ + size_, _mm512_maskz_compress_epi32(wanted, some));
          for (int j = 0; j < 16; ++j) weights_[size_ + j] = span.weight;
          size_ += popcount(wanted);
        }
      } while ((done += 32) < span.length);
    }
    for (i64 place = first; place < size_; ++place) add_again(used_[place], weights_[place]);
  }
#endif
};
#endif
