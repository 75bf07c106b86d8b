// The CPU's SumTable, which sum_table.cuh describes: a sum for every node, and a list of the nodes in use.
#pragma once

#include "simd/sum_rows.cuh"
#include "topk/search_memory.cuh"

template <bool> class SumTable {
 public:
  TEAM_FN SumTable(const Team& team, const SearchMemory& memory, i64 n_nodes, i64 most, bool one_pass)
      : sums_((u64*)memory.sums.of<false>(team, (n_nodes + 15) & -16)),
        used_(memory.used.of<true>(team, memory.capacity + 16)), terms_(memory.copied_terms.of(team)),
        n_nodes_(n_nodes), copies_rows_(one_pass && most + 32 <= memory.copied_terms.length) {}

  template <class SpanOf> TEAM_FN void add_spans(const Team&, i32 begin, i32 end, const i32* nodes, i32 least, i32 stop,
                                                 double entries, SpanOf span_of) {
    if (kVectorSums && copies_rows_ && !stop) return copy_and_add(begin, end, nodes, least, span_of);
    // Where many sums will be in use, one scan for them afterwards is quicker than listing each as it comes.
    const bool scans = kVectorSums && 3 * entries > (stop ? stop : n_nodes_) - least;
    for (i32 i = begin; i < end; ++i) {
      const Span span = span_of(i);
      const i32 *first = nodes + span.first, *last = first + span.length;
      if (stop) last = first + lower_bound(first, 0, span.length, stop);
      if (scans) add_row<false>(sums_, nullptr, first, last, least, span.term);
      else size_ = add_row<true>(sums_, used_ + size_, first, last, least, span.term) - used_;
    }
    if (scans) size_ = append_nodes_above(sums_, least, stop ? stop : n_nodes_, kExcluded, used_, excluded_);
  }

  static constexpr bool can_overflow() { return false; }

  TEAM_FN void exclude(i32 node) {
    used_[size_++] = node;
    sums_[node] = kExcluded;
    excluded_ = size_;
  }
  TEAM_FN void add(i32 node, i64 term) {
    size_ = add_row<true>(sums_, used_ + size_, &node, &node + 1, 0, term) - used_;
  }
  TEAM_FN void add_again(i32 node, i64 term) { sums_[node] -= term; }
  TEAM_FN i64 sum_of(i32 node) const { return -sums_[node]; }
  TEAM_FN i32 size(const Team&) const { return size_; }

  template <bool kErase> TEAM_FN i32 read(const Team&, i32 first, i32 count, double, i32* nodes, double* sums) {
    u64* integers = (u64*)sums;
    each_entry(first, count, [&](i64 i, i32 node) {
      integers[i] = sums_[node];
      if (kErase) sums_[node] = 0;
    });
    for (i64 i = 0; i < count; i += 8) {
      i64 some[8];
      __builtin_memcpy(some, integers + i, sizeof some);
      __builtin_memcpy(nodes + i, used_ + first + i, 8 * sizeof(i32));
      for (int j = 0; j < 8; ++j) sums[i + j] = -double(some[j]);
    }
    return count;
  }

  TEAM_FN void clear(const Team&, i32 count) {
    each_entry(0, count, [&](i64, i32 node) { sums_[node] = 0; });
    size_ = 0;
  }

 private:
  // An excluded node starts so far below 0 that it misses every threshold, even if it gets a second entry.
  static constexpr u64 kExcluded = 1ull << 63;

  u64* sums_;  // They are negated, so that the borrow of a subtraction tells that it is a node's first term.
  i32* used_;
  i64* terms_;
  i32 n_nodes_;
  bool copies_rows_;
  i64 size_ = 0, excluded_ = 0;

  // Most of the time goes here. If this loop were inlined in the search, the compiler would run out of registers.
  template <bool kListsNew> __attribute__((noinline)) static i32* add_row(u64* sums, i32* used_end, const i32* first,
                                                                          const i32* last, i32 least, u64 term) {
    const auto add = [&](i64 node) {
      if (kListsNew) *used_end = node;  // A branch on whether the node is new could not be predicted.
      used_end += __builtin_sub_overflow(sums[node], term, sums + node) && kListsNew;
    };
    if (least == 0) {
      for (; first + 1 < last; first += 2) add(first[0]), add(first[1]);
      if (first < last) add(*first);
    } else {
      while (first < last && last[-1] >= least) add(*--last);  // Going backwards saves a search for `least`.
    }
    return used_end;
  }

  // Visits four entries at a time. The list is padded with its first node, which is an excluded one.
  template <class Visit> TEAM_FN void each_entry(i32 first, i32 count, Visit visit) {
    i32* nodes = used_ + first;
    nodes[count] = nodes[count + 1] = nodes[count + 2] = used_[0];
    for (i64 i = 0; i < count; i += 4)
      for (int j = 0; j < 4; ++j) visit(i + j, nodes[i + j]);
  }

  // Short rows cost a mispredicted branch each, unless they are first copied end to end. A node then gets an
  // entry each time that it comes. Reading its first entry erases its sum, so the others read as 0.
  template <class SpanOf> TEAM_FN void copy_and_add(i64 begin, i64 end, const i32* nodes, i32 least, SpanOf span_of) {
    const i64 first = size_;
    for (i64 i = begin; i < end; ++i) {
      const Span span = span_of(i);
      size_ = append_row(nodes + span.first, span.length, least, span.term, used_, terms_, size_);
    }
    for (i64 entry = first; entry < size_; ++entry) add_again(used_[entry], terms_[entry]);
  }
};
