// Looks up a few targets in long rows, without reading those rows. The nodes of highest degree are numbered as
// hubs, and every node has a bit, or mark, for each hub that it is linked to. Other rows take a binary search.
#pragma once

#include "lib/rows.cuh"
#include "simd/hub_marks.cuh"
#include "topk/row_terms.cuh"

// gpulink/topk/hubs.py makes these. Where they are null, no row is skipped.
struct Hubs {
  const i32* shortest_first;  // Each source's middle nodes, with those whose rows are best skipped last.
  const i32* number;  // -1 for a node that is not a hub.
  const u32* marks;
  i64 words;  // The words of marks for each node, at most 16 with kVectorMarks.
  const u32* bit_rows;  // A dense graph's adjacency matrix, with rows padded to a multiple of 128 bits. May be null.
  // Where links have values: the value of each mark that is set, and for each word of marks the position of its first.
  const double* mark_values;
  const i32* first_mark;

  // The relative costs of adding one entry of a row to a table, of starting on a target, and of looking the
  // target up in one row by a search or by its marks.
  static constexpr i32 kAddCost = 8, kTargetCost = kVectorMarks ? 24 : 8;
  static constexpr i32 kSearchCost = 64, kMarkCost = kVectorMarks ? 2 : 8;

  static constexpr i32 kValueCost = 12;  // The cost of looking a target up by its marks, if it needs the link's value.

  // Adds to each target's sum its term in the row of `middle`, if it is in that row.
  TEAM_FN void add_values(const Team& team, const Rows& graph, i32 middle, RowTerms terms, const i32* targets,
                          double* sums, i32 n_targets) const {
    const auto add = [&](i32 i, bool linked, double value) { sums[i] += terms.at(value) * linked; };
    if (const i32 hub = number[middle]; hub >= 0) {
      const u32 bit = 1u << (hub & 31);
      for (i32 i : team.each(0, n_targets)) {
        const i64 word = i64(targets[i]) * i32(words) + (hub >> 5);
        const bool linked = marks[word] & bit;
        add(i, linked, mark_values[(first_mark[word] + popcount(marks[word] & (bit - 1))) * linked] * linked);
      }
      return;
    }
    const Row row = graph.row(middle);
    for (i32 i : team.each(0, n_targets)) {
      const i32 entry = lesser(lower_bound(graph.neighbors, row.begin, row.end, targets[i]), row.end - 1);
      add(i, graph.neighbors[entry] == targets[i], graph.values[entry]);
    }
  }

  // Calls add(target, term(i)) for each target and each i from `begin` to before `end` where middles[i] is linked
  // to it. It may join several terms in one call, or add 0. The hubs must come last among the middle nodes.
  template <class Term, class Add> TEAM_FN void look_up(const Team& team, const Rows& graph, const i32* middles,
                                                        i32 begin, i32 end, const i32* targets, i32 n_targets,
                                                        Term term, Add add) const {
    const auto ends_with_hub = [&] { return begin < end && number[middles[end - 1]] >= 0; };
    while (kVectorMarks && ends_with_hub()) {
      alignas(64) i32 hubs[16] = {};
      alignas(64) i64 terms[16] = {};
      for (int i = 0; i < 16 && ends_with_hub(); ++i) {
        hubs[i] = number[middles[--end]];
        terms[i] = term(end);
      }
      add_marked_terms(hubs, terms, marks, words, targets, n_targets, add);
    }
    i32 others = 0;
    for (i32 i : team.each(begin, end)) others += number[middles[i]] < 0;
    const i32 first_hub = begin + team.sum(others);
    const auto look_up_rows = [&](i32 first, i32 stop, i32 most_at_once, auto is_linked) {
      const i32 at_once = 1 << highest_bit(greater(lesser(most_at_once, stop - first), 1));
      const i32 lanes_per_row = team.size() / at_once;
      for (i32 i = first + team.lane() / lanes_per_row; i < stop; i += at_once) {
        const i64 row_term = term(i);
        const i32 hub = number[middles[i]];
        const Row row = graph.row(middles[i]);
        for (i32 j = team.lane() & (lanes_per_row - 1); j < n_targets; j += lanes_per_row)
          if (const bool linked = is_linked(hub, row, targets[j]); linked || !GPU_TEAMS)
            add(targets[j], row_term & -i64(linked));  // The CPU adds 0 to avoid a branch.
      }
    };
    // A target's marks lie together, so neighbouring lanes take different hubs. Searches of one row share their
    // reads, so eight lanes or more take the same row.
    look_up_rows(first_hub, end, team.size(),
                 [&](i32 hub, Row, i32 node) { return marks[i64(node) * i32(words) + (hub >> 5)] >> (hub & 31) & 1; });
    look_up_rows(begin, first_hub, team.size() / 8,
                 [&](i32, Row row, i32 node) { return contains(graph.neighbors, row.begin, row.end, node); });
  }
};
