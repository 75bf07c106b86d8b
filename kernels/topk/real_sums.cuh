// The table of one source's sums where links have values. It has the interface that sum_table.cuh describes.
//
// Weights and decays may span hundreds of orders of magnitude, which no integer sum holds, so these sums are
// doubles. Rows are added one after another, and a row has each node once. So a sum gets its terms in the order of
// the source's middle nodes, and has the same bits on every device without any atomic addition of floats.
#pragma once

#include "lib/rows.cuh"
#include "simd/row_terms.cuh"
#include "simd/sum_rows.cuh"
#include "topk/search_memory.cuh"
#include "topk/shortlist.cuh"

class RealSums {
 public:
  using Sum = double;
  static constexpr bool kIsReal = true, kAddsBitRows = false;
  static constexpr bool kListsOnChip = !GPU_TEAMS;  // The lists have a place for every node, which no GPU's chip has.

  TEAM_FN RealSums(const Team& team, const SearchMemory& memory, i64 n_nodes, i64, bool)
      : sums_(memory.real_sums.of(team, (n_nodes + kScanned - 1) & -kScanned)),
        used_(memory.used.of<kListsOnChip>(team, memory.capacity + 16)), size_(memory.counters.of(team, 1)),
        n_nodes_(n_nodes) {
    if (team.leads()) *size_ = 0;
    team.sync();
  }

  static constexpr bool can_overflow() { return false; }

  TEAM_FN void exclude(i32 node) {
    if (GPU_TEAMS && atomic_cas((u64*)sums_ + node, u64(0), bits_of(kExcluded)) != 0) return;
    if (!GPU_TEAMS && sums_[node] != 0) return;
    if (!GPU_TEAMS) sums_[node] = kExcluded;
    used_[atomic_add(size_, 1)] = node;
  }

  // Adds the rows of middles[begin] to before middles[end], whose terms are terms_of(i), to their nodes from `least`
  // to before `stop`. Those are about `entries` in all.
  template <class TermsOf> TEAM_FN void add_rows(const Team& team, const Rows& graph, const i32* middles, i32 begin,
                                                 i32 end, i32 least, i32 stop, double entries, TermsOf terms_of) {
    if constexpr (!kVectorSums) {
      for (i32 i = begin; i < end; ++i) {
        const RowTerms terms = terms_of(i);
        const Row row = cut(graph, graph.row(middles[i]), least, stop);
        for (i32 entry : team.each(row.begin, row.end)) {
          const i32 node = graph.neighbors[entry];
          const double before = sums_[node];
          sums_[node] = before + terms.at(graph.values[entry]);
          if (!GPU_TEAMS) used_[*size_] = node, *size_ += bits_of(before) == 0;  // The CPU avoids a branch.
          else if (before == 0) used_[atomic_add(size_, 1)] = node;
        }
        team.sync();
      }
    } else {
      // Where many sums will be in use, one scan for them afterwards is quicker than listing each as it comes.
      if (kScannedPerEntry * entries > stop - least)
        scan_first_ = least & -kScanned, scan_stop_ = (stop + kScanned - 1) & -kScanned;
      const bool scans = is_scanned();
      if (least > 0 || stop < n_nodes_) add_in_batches<true>(graph, middles, begin, end, least, stop, scans, terms_of);
      else add_in_batches<false>(graph, middles, begin, end, least, stop, scans, terms_of);
    }
  }

  // A range that will be scanned counts as the entries that take as long to read.
  TEAM_FN i32 size(const Team& team) const {
    team.sync();
    const i32 size = *size_;
    team.sync();
    return size + (scan_stop_ - scan_first_) / kScannedPerEntry;
  }

  // Returns a sum that k nodes reach, if one is quick to find, and else 0.
  TEAM_FN double kth_bound(const Team& team, i32 k, double* workspace) const {
    if (scan_stop_ - scan_first_ < groups_for(k)) return 0;
    return Shortlist{nullptr, sums_ + scan_first_, scan_stop_ - scan_first_}.kth_bound(team, k, workspace);
  }

  template <bool kErase>
  TEAM_FN i32 read(const Team& team, i32 first, i32 count, double least, i32* nodes, double* sums) {
    if (is_scanned()) {
      const i32 found = scan_sums<kErase>(sums_, scan_first_, scan_stop_, greater(least, 0x1p-1022), nodes, sums);
      if (kErase) scan_first_ = scan_stop_ = 0, *size_ = first;
      return found;
    }
    const i32* used = used_ + first;
    double* all = sums_;
    UNROLL_4
    for (i32 i = team.lane(); i < count; i += team.size()) {
      const i32 node = used[i];
      nodes[i] = node, sums[i] = all[node];
      if (kErase) all[node] = 0;
      if (kErase && !kListsOnChip) used_[first + i] = 0;
    }
    return count;
  }

  TEAM_FN void clear(const Team& team, i32 count) {
    team.sync();
    for (i32 node = scan_first_; node < scan_stop_; ++node) sums_[node] = 0;
    for (i32 i : team.each(0, is_scanned() ? *size_ : count)) {
      sums_[used_[i]] = 0;
      if (!kListsOnChip) used_[i] = 0;
    }
    if (team.leads()) *size_ = 0;
    scan_first_ = scan_stop_ = 0;
    team.sync();
  }

 private:
  // An excluded node starts so far below 0 that it misses every threshold.
  static constexpr double kExcluded = -1e308;
  static constexpr i32 kBatch = 512;  // The terms that are laid end to end before they are added.
  static constexpr i32 kScannedPerEntry = 8;  // Scanning this many sums takes as long as listing and reading one.

  double* sums_;
  i32 *used_, *size_;
  i32 n_nodes_;
  i32 scan_first_ = 0, scan_stop_ = 0;  // If these differ, the sums between them have no entries in `used_`.

  TEAM_FN bool is_scanned() const { return kVectorSums && scan_stop_ > scan_first_; }

  TEAM_FN Row cut(const Rows& graph, Row row, i32 least, i32 stop) const {
    if (least > 0) row.begin = lower_bound(graph.neighbors, row.begin, row.end, least);
    if (stop < n_nodes_) row.end = lower_bound(graph.neighbors, row.begin, row.end, stop);
    return row;
  }

  // Short rows cost a mispredicted branch each, unless their terms are first laid end to end.
  template <bool kCuts, class TermsOf>
  TEAM_FN void add_in_batches(const Rows& graph, const i32* middles, i32 begin, i32 end, i32 least, i32 stop,
                              bool scans, TermsOf terms_of) {
    i32 nodes[kBatch + kCopied];
    double terms[kBatch + kCopied];
    i64 size = 0;
    const auto add_batch = [&] {
      if (scans) add_terms<false>(sums_, nullptr, nodes, terms, size);
      else *size_ += add_terms<true>(sums_, used_ + *size_, nodes, terms, size);
      size = 0;
    };
    const i32* neighbors = graph.neighbors;
    const double* values = graph.values;
    for (i32 i = begin; i < end; ++i) {
      const RowTerms line = terms_of(i);
      Row row = graph.row(middles[i]);
      if (kCuts) row = cut(graph, row, 0, stop);
      // Going backwards saves a search for `least`.
      i32 length;
      do {
        length = lesser(row.size(), kCopied);
        if (kCuts) length = count_reaching(neighbors + row.end - length, length, least);
        row.end -= length;
        copy_terms(neighbors + row.end, values + row.end, length, line, nodes + size, terms + size);
        size += length;
        if (size > kBatch) add_batch();
      } while (length == kCopied);
    }
    add_batch();
  }

#if !GPU_TEAMS
  // Most of the time goes here. If this loop were inlined in the search, the compiler would run out of registers.
  template <bool kListsNew> __attribute__((noinline)) static i64
  add_terms(double* sums, i32* used_end, const i32* nodes, const double* terms, i64 count) {
    i64 n_new = 0;
#pragma GCC unroll 4
    for (i64 i = 0; i < count; ++i) {
      const i64 node = nodes[i];
      const double before = sums[node];
      sums[node] = before + terms[i];
      if (kListsNew) used_end[n_new] = node, n_new += bits_of(before) == 0;
    }
    return n_new;
  }
#else
  template <bool> TEAM_FN static i64 add_terms(double*, i32*, const i32*, const double*, i64) { return 0; }
#endif
};
