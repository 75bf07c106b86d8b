// Which of some long rows hold each of a few nodes. The greatest hubs have a number, and every node has a
// bit for each of those; any other row is searched.
#pragma once

#include "simd/pack.cuh"
#include "lib/rows.cuh"

struct Hubs {
  const i32* number;  // -1 for the rest
  const u32* marks;  // at most 32 words a node, with 32 more at the end
  i32 words;

  // Relative costs: adding a row's entry to a sum; asking about a node at all; and asking one row about it.
  static constexpr i32 kAddCost = 8, kSearchCost = 64;
#if !GPU_TEAMS && defined(__AVX512F__)
  static constexpr i32 kNodeCost = 24, kMarkCost = 2;
#else
  static constexpr i32 kNodeCost = 8, kMarkCost = 8;
#endif

  // add(node, weight(i)) for each of the nodes and each row middles[i] that holds it. The hubs come last.
  template <class Weight, class Add> TEAM_FN void ask(const Team& team, const Rows& graph,
                                                      const i32* middles, i32 begin, i32 end, const i32* nodes,
                                                      i32 n_nodes, Weight weight, Add add) const {
#if !GPU_TEAMS && defined(__AVX512F__)
    // A node's marks fit two registers, from which one shuffle picks the words of 16 hubs.
    while (begin < end && number[middles[end - 1]] >= 0) {
      alignas(64) i32 hubs[16] = {};
      alignas(64) i64 weights[16] = {};
      for (int i = 0; i < 16 && begin < end && number[middles[end - 1]] >= 0; ++i)
        hubs[i] = number[middles[--end]], weights[i] = weight(end);
      const __m512i numbers = _mm512_load_si512(hubs), word = _mm512_maskz_srli_epi32(-1, numbers, 5);
      const __m512i bit = _mm512_maskz_rolv_epi32(-1, _mm512_set1_epi32(1), numbers);
      const __mmask16 far = _mm512_cmpge_epi32_mask(word, _mm512_set1_epi32(16)) ? -1 : 0;
      for (i32 i = 0; i < n_nodes; ++i) {
        const u32* own = marks + i64(nodes[i]) * words;
        const __m512i picked =
            _mm512_permutex2var_epi32(_mm512_loadu_si512(own), word, _mm512_maskz_loadu_epi32(far, own + 16));
        const __mmask16 held = _mm512_test_epi32_mask(picked, bit);
        auto sums = _mm512_maskz_load_epi64(held, weights) + _mm512_maskz_load_epi64(held >> 8, weights + 8);
        sums += _mm512_maskz_shuffle_i64x2(255, sums, sums, 0x4E);
        sums += _mm512_maskz_shuffle_i64x2(255, sums, sums, 0xB1);
        add(nodes[i], sums[0] + sums[1]);
      }
    }
#endif
    i32 others = 0;
    for (i32 i : team.each(begin, end)) others += number[middles[i]] < 0;
    const i32 first_hub = begin + team.sum(others);
    // All of a node's marks lie together, so lanes go across hubs; but the searches of one row share their reads.
    const auto ask_rows = [&](i32 first, i32 stop, i32 most_at_once, auto holds) {
      const i32 at_once = 1 << highest_bit(greater(lesser(most_at_once, stop - first), 1)),
                per_row = team.size() / at_once;
      for (i32 i = first + team.lane() / per_row; i < stop; i += at_once) {
        const i64 of_row = weight(i);
        const i32 hub = number[middles[i]];
        const Row row = graph.row(middles[i]);
        for (i32 j = team.lane() & (per_row - 1); j < n_nodes; j += per_row)
          if (const bool held = holds(hub, row, nodes[j]); held || !GPU_TEAMS)
            add(nodes[j], of_row & -i64(held));  // the CPU spares a branch
      }
    };
    ask_rows(first_hub, end, team.size(),
             [&](i32 hub, Row, i32 node) { return marks[i64(node) * words + (hub >> 5)] >> (hub & 31) & 1; });
    ask_rows(begin, first_hub, team.size() / 8,
             [&](i32, Row row, i32 node) { return contains(graph.neighbors, row.begin, row.end, node); });
  }
};
