// The CPU's ScoreTable: see score_table.cuh.
#pragma once

#include "simd/pack.cuh"
#include "topk/spans.cuh"

template <bool> class ScoreTable {
 public:
  static constexpr i64 kMostLoose = 768;  // MOST_LOOSE in gpulink/topk/teams.py

  TEAM_FN ScoreTable(const Team& team, Carver&, Carver& memory, i32, i32 room, i64 n_nodes, i64 most, bool one_pass)
      : sums_(team.scratch<u64>()), used_(memory.take<i32>(room + 16)), weights_(memory.take<i64>(kMostLoose)),
        n_nodes_(n_nodes), loose_(one_pass && most + 32 <= kMostLoose) {}

  template <class SpanOf> TEAM_FN void add_spans(const Team&, i32 begin, i32 end, const i32* nodes, i32 least, i32 stop,
                                                 double entries, SpanOf span_of) {
#ifdef __AVX512F__
    if (loose_ && !stop) return add_loosely(begin, end, nodes, least, span_of);
    const bool sweeps = 3 * entries > (stop ? stop : n_nodes_) - least;
#else
    const bool sweeps = false;
#endif
    for (i32 i = begin; i < end; ++i) {
      const Span span = span_of(i);
      const i32 *first = nodes + span.first, *last = first + span.length;
      if (stop) last = first + lower_bound(first, 0, span.length, stop);
      if (sweeps) add_row<false>(sums_, nullptr, first, last, least, span.weight);
      else size_ = add_row<true>(sums_, used_ + size_, first, last, least, span.weight) - used_;
    }
    if (sweeps) sweep(least, stop ? stop : n_nodes_);
  }

  static constexpr bool can_fill() { return false; }

  // No sum can make up for this, so a barred node that takes a second place is still below every bar.
  TEAM_FN void bar(i32 node) { used_[size_++] = node, sums_[node] = 1ull << 63, barred_ = size_; }

  TEAM_FN void add(i32 node, i64 weight) {
    size_ = add_row<true>(sums_, used_ + size_, &node, &node + 1, 0, weight) - used_;
  }
  TEAM_FN void add_again(i32 node, i64 weight) { sums_[node] -= weight; }
  TEAM_FN i64 sum_of(i32 node) const { return -sums_[node]; }
  TEAM_FN i32 size(const Team&) const { return size_; }

  template <bool kForget> TEAM_FN i32 read(const Team&, i32 first, i32 count, double, i32* nodes, double* sums) {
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
    return count;
  }

  TEAM_FN void clear(const Team&, i32 count) {
    each_place(0, count, [&](i64, i32 node) { sums_[node] = 0; });
    size_ = 0;
  }

 private:
  u64* sums_;  // negated, so that the subtraction's borrow tells a node's first weight
  i32* used_;
  i64* weights_;
  i32 n_nodes_;
  bool loose_;
  i64 size_ = 0, barred_ = 0;

  // Not inlined: amid the search, the compiler runs out of registers for this loop, where most time goes.
  template <bool kPlaces> __attribute__((noinline)) static i32* add_row(u64* sums, i32* place, const i32* first,
                                                                        const i32* last, i32 least, u64 weight) {
    const auto add = [&](i64 node) {
      if (kPlaces) *place = node;  // in any case: a branch on whether the node is new would be a coin toss
      place += __builtin_sub_overflow(sums[node], weight, sums + node) && kPlaces;
    };
    if (least == 0) {
      for (; first + 1 < last; first += 2) add(first[0]), add(first[1]);
      if (first < last) add(*first);
    } else {
      while (first < last && last[-1] >= least) add(*--last);  // backwards, which spares a search
    }
    return place;
  }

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

  // Where many sums are in use, finding them all afterwards is quicker than noting each as it comes.
  TEAM_FN void sweep(i32 first, i32 stop) {
    size_ = barred_;
    const __m512i barred = _mm512_set1_epi64(1ull << 63);
    auto nodes = _mm512_add_epi32(_mm512_set1_epi32(first & -16),
                                  _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (i64 i = first & -16; i < stop; i += 16, nodes = _mm512_add_epi32(nodes, _mm512_set1_epi32(16))) {
      const __mmask16 used = _mm512_kunpackb(_mm512_cmpgt_epu64_mask(_mm512_load_si512(sums_ + i + 8), barred),
                                             _mm512_cmpgt_epu64_mask(_mm512_load_si512(sums_ + i), barred));
      _mm512_storeu_si512(used_ + size_, _mm512_maskz_compress_epi32(used, nodes));
      size_ += popcount(used);
    }
  }
#else
  TEAM_FN void sweep(i32, i32) {}
#endif
};
