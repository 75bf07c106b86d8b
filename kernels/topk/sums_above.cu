// For each source, the targets whose sums over paths reach its threshold, in no order. Each list takes the
// next free part of the output, or is marked kOutputFull. A task is a source. If the step has a divisor, the
// thresholds and the lists hold ratios in place of sums.
//
// path_step.cuh defines the sums, and path_search.cuh has the method. The higher the threshold, the more of
// the long rows are skipped.
#include "evaluation/score_counts.cuh"
#include "topk/search_source.cuh"

struct SumsAbove : SearchArguments {
  i64 capacity;  // The most targets that the lists may hold together.
  i64* claimed;  // How many they have asked for so far.
  ScoreCounts counted;  // A team that keeps these counts adds its sums to them, and leaves its lists empty.

  TEAM_FN void run(Team& team, i64 task) const { search_source(*this, team, task); }

  TEAM_FN bool is_output_full(const Team& team) const { return claim_output(team, 0) > capacity; }

  template <bool kIsReal> TEAM_FN i32 write_few(const Team& team, SourceSearch search) const {
    i32 targets[kFewTargets + kPack];
    double sums[kFewTargets + kPack];
    const i32 count = sum_few_paths<kIsReal>(step, search, 0, tolerance, targets, sums);
    return count == kNeedsSearch ? count : write(team, search.list, {targets, sums, count}, 1, nullptr);
  }

  TEAM_FN i32 write(const Team& team, i64 list, Shortlist found, double unit, double*) const {
    if (step.divisor.is_given()) {
      const double size = step.size_of(step.source_sizes, lists.sources[list]);
      for (i32 i : team.each(0, found.size))
        found.scores[i] =
            step.divisor.ratio(found.scores[i] * unit, size, step.size_of(step.target_sizes, found.nodes[i]));
      team.sync();
      found.keep_from(team, tasks.threshold_of(list));
      unit = 1;
    }
    if (found.size == 0) return 0;
    // A piece of a source is listed, since the source is searched again if another piece fails.
    if (counted.are_kept_by(team) && !tasks.target_ranges) {
      counted.add_sums(team, found.scores, found.size, unit);
      return 0;
    }
    const i64 first = claim_output(team, found.size);
    if (first + found.size > capacity) return kOutputFull;
    for (i64 i : team.each(0, found.size)) {
      lists.targets[first + i] = found.nodes[i];
      lists.sums[first + i] = found.scores[i] * unit;
    }
    if (team.leads()) lists.start[list] = first;
    return found.size;
  }

  TEAM_FN i64 claim_output(const Team& team, i64 count) const {
    return team.broadcast(team.leads() ? claim(claimed, count) : 0);
  }
};
KERNEL(SumsAbove)
