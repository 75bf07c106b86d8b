// For each source, the targets whose scores reach its threshold, where a score is a weighted sum over walks.
// A task is one source, or a tile of kTileWidth sources, which pays where each reaches much of the graph.
//
// row_walk.cuh computes the rows, and the greatest score in each chunk of a row. At least k targets reach the
// k-th greatest of those maxima, so a search for the best k reads only a few chunks. few_walks.cuh is for the
// sources with the shortest rows.
#include "evaluation/score_counts.cuh"
#include "rows/few_walks.cuh"
#include "rows/row_walk.cuh"
#include "topk/shortlist.cuh"

constexpr int kTileWidth = 16;  // TILE_WIDTH in gpulink/topk/rows.py

struct WholeRows {
  Rows graph;
  i64 n_nodes;
  WalkSum sum;
  TargetFilter filter;  // A source's neighbours are always excluded.
  const i32* sources;
  const i32* list_of_source;
  i64 n_sources;
  const double* thresholds;  // For each list, the least score to include. Null for any positive score.
  i64 k;  // If above 0, a target may be left out once k others of its source outrank it.
  // Whether a list is the best k, in the order of the tie rule. If not, it is in no order, and may be a whole row.
  i64 ranked;
  double tolerance;  // The relative difference within which scores tie.
  SumLists lists;  // Ranked list i starts at k * i. Any other list takes the next free part of the output.
  const i64* most_places;  // For each list that is not ranked, more than its length. The output has that many.
  i64* claimed;  // How many places those lists have taken so far.
  ScoreCounts counted;  // A team that keeps these counts adds whole rows to them, and leaves its lists empty.
  i64 variant;  // One of the enum below. On a GPU, a group must have a lane for each source of a task.
  RowMemory memory;
  FewMemory few_memory;
  Scratch<i32> listed_nodes;
  Scratch<double> listed_scores;
  OnChip<double> workspace;

  enum Variant { kFewWalks, kAlone, kInTiles };

  TEAM_FN void run(Team& team, i64 task) const {
    with_variant<3>(variant, [&](auto way) {
      if constexpr (decltype(way)::value == kFewWalks) follow_few_walks(team, task);
      else walk_rows<decltype(way)::value == kInTiles ? kTileWidth : 1>(team, task);
    });
  }

  TEAM_FN void follow_few_walks(const Team& team, i64 task) const {
    const i32 list = list_of_source[task];
    FewWalks walks(team, graph, sum, few_memory, sources[task]);
    if (counted.are_kept_by(team)) {
      const GroupGuide guide = counted.guide();
      i64* own = counted.of(team);
      walks.each_target(filter, threshold_of(list), [&](i32, double score, bool enters) {
        if (enters) ++own[guide.place(score)];
      });
      lists.count[list] = 0;
      return;
    }
    Shortlist found = empty_list(team, list, kFewSlots);
    walks.each_target(filter, threshold_of(list), [&](i32 node, double score, bool enters) {
      found.nodes[found.size] = node, found.scores[found.size] = score;
      found.size += enters;
    });
    complete(team, list, found, threshold_of(list), found.size);
  }

  template <int kWidth> TEAM_FN void walk_rows(const Team& team, i64 task) const {
    const i64 first = task * kWidth;
    const i32 count = lesser<i64>(kWidth, n_sources - first);
    RowWalk<kWidth> rows(team, graph, n_nodes, sum, filter, memory, sources + first, count);
    rows.run();
    if (counted.are_kept_by(team)) {
      // The columns of a tile that have no source are 0.
      counted.add<kWidth>(team, rows.nodes.size, [&](i32 i, i32 column) { return rows.score(rows.nodes[i], column); });
      for (i32 column : team.each(0, count)) lists.count[list_of_source[first + column]] = 0;
    } else {
      for (i32 column = 0; column < count; ++column) select(team, rows, column, list_of_source[first + column]);
    }
    rows.zero_scratch();
  }

  template <class Walk> TEAM_FN void select(const Team& team, const Walk& rows, i32 column, i32 list) const {
    double* maxima = rows.maxima(column);
    const i32 n_chunks = rows.n_chunks(), chunks_at_once = (team.size() + kChunk - 1) / kChunk;
    double threshold = threshold_of(list);
    if (k && n_chunks >= k) {
      const double bound = Shortlist{nullptr, maxima, n_chunks}.kth_bound(team, k, space(team));
      threshold = greater(threshold, band_floor(bound, tolerance));
    }
    double to_enter = threshold;
    const i32 chunks_to_read = ranked ? 0 : Shortlist{nullptr, maxima, n_chunks}.count_from(team, threshold);
    Shortlist found = empty_list(team, list, i64(chunks_to_read) * kChunk);
    for (i32 chunk = 0; chunk < n_chunks; chunk += chunks_at_once) {
      if (!team.any(maxima[lesser(chunk + team.lane() / kChunk, n_chunks - 1)] >= to_enter)) continue;
      const i32 end = lesser((chunk + chunks_at_once) * kChunk, rows.nodes.size);
      for (i32 i : team.rounds(chunk * kChunk, end)) {
        const i32 node = rows.nodes[lesser(i, end - 1)];
        const double score = rows.score(node, column);
        const bool enters = (i < end) & (score >= to_enter);
        i32 entering;
        const i32 place = found.size + team.scan(i32(enters), entering);
        if (enters || !GPU_TEAMS) found.nodes[place] = node, found.scores[place] = score;  // The CPU avoids a branch.
        found.size += entering;
      }
      if (!ranked || found.size <= 2 * shortlist_size(k)) continue;
      team.sync();
      found.narrow(team, k, threshold, tolerance, space(team));
      // If the targets come in order, later ones lose a tie, so they must pass the k-th score.
      const double kth = kth_greatest(team, found.scores, found.size, k);
      to_enter = greater(to_enter, Walk::kEndsInOrder ? band_ceiling(kth, tolerance) : band_floor(kth, tolerance));
      team.sync();
    }
    team.sync();
    complete(team, list, found, threshold, 2 * shortlist_size(k) + chunks_at_once * kChunk);
  }

  TEAM_FN double threshold_of(i32 list) const { return greater(thresholds ? thresholds[list] : 0, 0x1p-1022); }

  TEAM_FN double* space(const Team& team) const {
    return workspace.of(team, greater(shortlist_size(k), team.size()) + kPack);
  }

  // A list that needs no ranking is made in the output. It will have at most `most` targets.
  TEAM_FN Shortlist empty_list(const Team& team, i32 list, i64 most) const {
    if (ranked) return {listed_nodes.of(team), listed_scores.of(team), 0};
    const i64 first = team.broadcast(team.leads() ? claim(claimed, lesser(most + 1, most_places[list])) : 0);
    if (team.leads()) lists.start[list] = first;
    return {lists.targets + first, lists.sums + first, 0};
  }

  // `found` has never held more than `most` targets.
  TEAM_FN void complete(const Team& team, i32 list, Shortlist found, double threshold, i32 most) const {
    i32 count = found.size;
    if (ranked) {
      const i64 first = k * list;
      if (team.leads()) lists.start[list] = first;
      if (found.size > groups_for(k)) found.narrow(team, k, threshold, tolerance, space(team));
      count = found.rank(team, k, tolerance, space(team), lists.targets + first, lists.sums + first, 1);
      team.sync();
      for (i32 i : team.each(0, most + kPack)) found.nodes[i] = 0, found.scores[i] = 0;
    }
    if (team.leads()) lists.count[list] = count == Shortlist::kNoOrder ? kUndecided : count;
    team.sync();
  }
};
KERNEL(WholeRows)
