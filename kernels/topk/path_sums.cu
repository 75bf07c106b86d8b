// For each source, the sum for each target of the weights of the middle nodes that are linked to it: a row of
// A·W·A, or of any V·W·A whose rows V are given. Lists only the targets that reach a bar, or the best k.
// A task is a source. path_search.cuh has the method.
#include "lib/rows.cuh"
#include "topk/few_paths.cuh"
#include "topk/path_search.cuh"

// In place of a list's length.
constexpr i32 kUndecided = -1;  // the table is too small, or the sums too coarse
constexpr i32 kNoRoom = -2;  // the output is full

struct PathSums {
  Rows graph;
  i64 n_nodes;
  const i32* shortest_first;  // with the next three, from gpulink/topk/shortcuts.py; null: no row is skipped
  const i32* hub_number;
  const u32* hub_marks;
  i64 hub_words;
  const i32* tasks;  // the positions to work on; null: all
  const i32* sources;
  const i32* pieces;  // the first target of each position, and the one after its last; null: all
  const i64* via_start;  // each source's middle nodes, and factors of their weights; null: its neighbours
  const i32* via_count;
  const i32* via;
  const double* via_weights;
  const double* weights;  // by node, or by degree; null: 1
  i64 by_degree;
  i64 weights_fall;  // as the degree rises
  double least_weight;
  i64 max_degree;
  i64 links;  // what becomes of a source's own neighbours
  Rows excluded;
  const u8* roles;  // null: every node has both
  i64 once;  // a pair that either end could list is listed by the earlier
  const double* bars;  // the least sum to list for each source; null: any
  i64 k;  // 0: no limit
  double tolerance;
  i64 slots;  // of a team's table, and the most nodes that it takes
  i64 room;
  i64 variant;  // 1: a GPU's table is in main memory
  i64* claimed;  // where a list goes if given: unordered, at the next free place; otherwise ranked, at k * position
  i64 capacity;
  i64* start;
  i32* count;
  i32* targets;
  double* sums;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 position = tasks ? tasks[task] : task;
    with_variant<GPU_TEAMS ? 2 : 1>(variant, [&](auto chosen) {
      const i32 listed = list<decltype(chosen)::value == 0>(team, position);
      if (team.leads()) count[position] = listed;
    });
  }

  enum Links { kBarred, kSummed, kIncluded };
  enum Role { kSource = 1, kTarget = 2 };

  TEAM_FN bool allows(i32 source, i32 target) const {
    const bool listed_by_target = once & (target < source) & (roles[target] & kSource) & (roles[source] >= kTarget);
    return (roles[target] >= kTarget) & !listed_by_target;
  }

  TEAM_FN double weight_of(i32 node) const {
    return weights ? weights[by_degree ? graph.row(node).size() : node] : 1;
  }

  template <bool kOnChip> TEAM_FN i32 list(const Team& team, i64 position) const {
    const i32 source = sources[position], stop = pieces ? pieces[2 * position + 1] : n_nodes;
    const i32 first = greater(pieces ? pieces[2 * position] : 0, once && !roles ? source + 1 : 0);
    const double bar = bars ? bars[position] : 0;
    if (!GPU_TEAMS && !via && !roles && !excluded.start && links == kBarred) {
      i32 nodes[kPack];
      double scores[kPack];
      const i32 few = claimed
                          ? sum_few_paths(*this, source, first, bar, 0, nodes, scores)
                          : sum_few_paths(*this, source, first, bar, k, targets + k * position, sums + k * position);
      if (few != kMany) return claimed ? append(team, {nodes, scores, few}, 1, position) : few;
    }
    // A hub's own neighbours would fill more ranges than a small team takes.
    if (GPU_TEAMS && kOnChip && slots < n_nodes && graph.row(source).size() > room * team.size() / 8)
      return kUndecided;
    PathSearch<PathSums, kOnChip> search(*this, team, position);
    if (claimed && search.paths > 4096 && team.broadcast(team.leads() ? claim(claimed, 0) : 0) > capacity)
      return kNoRoom;
    i32 listed = kUndecided;
    if (const double unit = unit_of(search.scale); search.run(bar, first, stop) && is_fine_enough(team, search, bar))
      listed = claimed ? append(team, search.list, unit, position)
                       : search.list.rank(team, k, tolerance, search.spare, targets + k * position, sums + k * position,
                                          unit);
    search.wipe();
    return listed;
  }

  // Each term is rounded to a unit. Sums of 2^41 units a term are well within the tie tolerance, and that must
  // hold from the least sum that matters on.
  template <class Search> TEAM_FN bool is_fine_enough(const Team& team, const Search& search, double bar) const {
    if (least_weight * search.scale >= 0x1p41) return true;
    double least = bar > 0 ? bar * search.scale : kGreatest;
    for (i32 i : team.each(0, bar > 0 ? 0 : search.list.size)) least = lesser(least, search.list.scores[i]);
    const double most_terms = team.min(least) * 0x1p-41;
    if (lesser<i64>(search.end - search.begin, max_degree) <= most_terms) return true;
    // Or half of those terms may be the lightest of all, if every other is twice as heavy as it need be.
    return weights_fall && search.middles == shortest_first &&
           weight_of(search.middles[search.end - 1 - i32(most_terms / 2)]) * search.scale >= 0x1p42;
  }

  TEAM_FN i32 append(const Team& team, const Shortlist& list, double unit, i64 position) const {
    if (list.size == 0) return 0;
    const i64 first = team.broadcast(team.leads() ? claim(claimed, list.size) : 0);
    if (first + list.size > capacity) return kNoRoom;
    for (i64 i : team.each(0, list.size)) targets[first + i] = list.nodes[i], sums[first + i] = list.scores[i] * unit;
    if (team.leads()) start[position] = first;
    return list.size;
  }
};
KERNEL(PathSums)
