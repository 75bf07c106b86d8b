// The CPU's SumTable, which sum_table.cuh describes: a sum for every node, and a list of the nodes in use.
#pragma once

#include "simd/sum_rows.cuh"
#include "topk/search_memory.cuh"

template <bool> class SumTable {
 public:
  using Sum = i64;
  static constexpr bool kIsReal = false, kListsOnChip = true, kAddsBitRows = kVectorSums;

  TEAM_FN SumTable(const Team& team, const SearchMemory& memory, i64 n_nodes, i64 most, bool one_pass)
      : sums_((u64*)memory.sums.of<false>(team, (n_nodes + 127) & -128)),
        used_(memory.used.of<true>(team, memory.capacity + 16)), n_nodes_(n_nodes),
        lists_every_path_(one_pass && most + 32 <= kMostCopied) {}

  template <class SpanOf> TEAM_FN void add_spans(const Team&, i32 begin, i32 end, const i32* nodes, i32 least, i32 stop,
                                                 double entries, SpanOf span_of) {
    stop = stop ? stop : n_nodes_;
    if (!kVectorSums) {
      for (i32 i = begin; i < end; ++i) add_span<true>(span_of(i), nodes, least, stop);
    } else if (lists_every_path_) {
      // A node gets an entry each time that it comes. Reading the first erases its sum, so the others read as 0.
      Copies copies;
      const i64 size = copy_rows<kMostCopied>(begin, end, nodes, least, stop, span_of, used_ + size_, copies);
      add_copies<false>(sums_, nullptr, used_ + size_, copies, size);
      size_ += size;
    } else if (3 * entries > stop - least) {
      // Where many sums will be in use, one scan for them afterwards is quicker than listing each as it comes.
      add_in_batches<false>(begin, end, nodes, least, stop, span_of);
      list_by_scan(least, stop);
    } else {
      add_in_batches<true>(begin, end, nodes, least, stop, span_of);
    }
  }

  template <class Term>
  TEAM_FN void add_bit_rows(i32 begin, i32 end, const u32* matrix, const i32* middles, i32 least, Term term) {
    constexpr i32 kAtOnce = 64;
    const i64 strips = (n_nodes_ + 127) / 128, first_strip = least / 128;
    for (; begin < end; begin += kAtOnce) {
      const u8* rows[kAtOnce];
      i64 terms[kAtOnce];
      const i32 n_rows = lesser(end - begin, kAtOnce);
      for (i32 i = 0; i < n_rows; ++i) {
        rows[i] = (const u8*)matrix + 16 * (strips * middles[begin + i] + first_strip);
        terms[i] = term(begin + i);
      }
      subtract_bit_rows(sums_ + 128 * first_strip, strips - first_strip, rows, terms, n_rows);
    }
    for (i32 node = 128 * first_strip; node < least; ++node) sums_[node] = 0;
    list_by_scan(least, n_nodes_);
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
  i32 n_nodes_;
  bool lists_every_path_;
  i64 size_ = 0, excluded_ = 0;

  // Short rows cost a mispredicted branch each, unless they are first copied end to end.
  static constexpr i32 kMostCopied = 768;  // MOST_COPIED of gpulink/topk/teams.py
  static constexpr i32 kLongestCopied = 64;
  struct Copies {
    u16 row[kMostCopied + 32];  // For each copied node, its row's place in `terms`.
    i64 terms[kMostCopied];
  };

  TEAM_FN void list_by_scan(i32 least, i32 stop) {
    size_ = append_nodes_above(sums_, least, stop, kExcluded, used_, excluded_);
  }

  template <bool kListsNew> TEAM_FN void add_span(Span span, const i32* nodes, i32 least, i32 stop) {
    const i32* first = nodes + span.first;
    const i32 length = stop < n_nodes_ ? lower_bound(first, 0, span.length, stop) : span.length;
    size_ = add_row<kListsNew>(sums_, used_ + size_, first, first + length, least, span.term) - used_;
  }

  template <bool kListsNew> TEAM_FN static void add_one(u64* sums, i32* used, u64& n_new, i64 node, u64 term) {
    if (kListsNew) used[n_new] = node;  // A branch on whether the node is new could not be predicted.
    n_new += __builtin_sub_overflow(sums[node], term, sums + node) && kListsNew;
  }

  // Most of the time goes here. If this loop were inlined in the search, the compiler would run out of registers.
  template <bool kListsNew> __attribute__((noinline)) static i32* add_row(u64* sums, i32* used_end, const i32* first,
                                                                          const i32* last, i32 least, u64 term) {
    u64 n_new = 0;
    const auto add = [&](i64 node) { add_one<kListsNew>(sums, used_end, n_new, node, term); };
    if (least == 0) {
      for (; first + 1 < last; first += 2) add(first[0]), add(first[1]);
      if (first < last) add(*first);
    } else {
      while (first < last && last[-1] >= least) add(*--last);  // Going backwards saves a search for `least`.
    }
    return used_end + n_new;
  }

  // Visits four entries at a time. The list is padded with its first node, which is an excluded one.
  template <class Visit> TEAM_FN void each_entry(i32 first, i32 count, Visit visit) {
    i32* nodes = used_ + first;
    nodes[count] = nodes[count + 1] = nodes[count + 2] = used_[0];
    for (i64 i = 0; i < count; i += 4)
      for (int j = 0; j < 4; ++j) visit(i + j, nodes[i + j]);
  }

  // Copies spans from `next` on, and advances it, until `to` is full or a span is too long. Returns the nodes copied.
  template <i32 kLongest, class SpanOf> TEAM_FN i64 copy_rows(i32& next, i32 end, const i32* nodes, i32 least, i32 stop,
                                                              SpanOf span_of, i32* to, Copies& copies) const {
    const bool cuts = least > 0 || stop < n_nodes_;
    i64 size = 0;
    for (i32 row = 0; next < end && row < kMostCopied; ++row, ++next) {
      const Span span = span_of(next);
      if (kLongest < kMostCopied && (span.length > kLongest || size + span.length > kMostCopied)) break;
      copies.terms[row] = span.term;
      size = cuts ? append_row<true>(nodes + span.first, span.length, least, stop, row, to, copies.row, size)
                  : append_row<false>(nodes + span.first, span.length, least, stop, row, to, copies.row, size);
    }
    return size;
  }

  template <bool kListsNew> __attribute__((noinline)) static i32* add_copies(u64* sums, i32* used_end, const i32* nodes,
                                                                             const Copies& copies, i64 count) {
    u64 n_new = 0;
#pragma GCC unroll 2
    for (i64 i = 0; i < count; ++i) add_one<kListsNew>(sums, used_end, n_new, nodes[i], copies.terms[copies.row[i]]);
    return used_end + n_new;
  }

  template <bool kListsNew, class SpanOf>
  TEAM_FN void add_in_batches(i32 next, i32 end, const i32* nodes, i32 least, i32 stop, SpanOf span_of) {
    Copies copies;
    i32 copied[kMostCopied + 32];
    while (next < end) {
      if (const Span span = span_of(next); span.length > kLongestCopied) {
        add_span<kListsNew>(span, nodes, least, stop);
        ++next;
      } else {
        const i64 size = copy_rows<kLongestCopied>(next, end, nodes, least, stop, span_of, copied, copies);
        size_ = add_copies<kListsNew>(sums_, used_ + size_, copied, copies, size) - used_;
      }
    }
  }
};
