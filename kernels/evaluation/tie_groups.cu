// Cuts each segment of each row of scores into tie groups, best first: a score that ties with the one before it joins
// that one's group. A task is one piece of one segment of one row. It sorts a segment that is not cut, and
// sort_pieces.cu has sorted the others.
#include "evaluation/score_segments.cuh"
#include "lib/ties.cuh"

struct TieGroups : ScoreSegments {
  const double* tolerance;  // per row
  double* work;             // rows x 2 width of working space; or, if the segments are cut, rows x width of sorted scores
  double* high;             // rows x width: a segment's groups begin where its scores do
  double* low;
  i64* through;             // the scores in this group and in better ones
  i64* n_groups;            // rows x segments
  i64* above_zero;          // rows x segments: the number of positive scores

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 first = packed(task).begin, n = packed(task).end - first, segment = pieces.segment(task);
    if (n == 0) return;  // `n_groups` and `above_zero` are zeroed.
    const SortedScores found = pieces.are_cut() ? SortedScores{work + first, n - 1}
                                                : sort_scores(team, scores_of(task), n, work + 2 * first, work + 2 * first + n);
    const double* sorted = found.values;
    const double row_tolerance = tolerance[row_of(task)];
    // A group ends at a score that outranks the next one.
    const auto ends_group = [&](i64 i) { return outranks(sorted[i], sorted[i + 1], row_tolerance); };
    const Range own = pieces.of(task, 0, found.last);
    if (pieces.count(team, task, own, ends_group)) return;

    i64 groups = pieces.before(task);  // those that have ended so far
    // A lane that has a segment to itself can write every score and overwrite the unwanted ones, which saves a branch.
    const bool overwrites = !GPU_TEAMS && !pieces.are_cut();
    for (i64 i : team.rounds(own.begin, own.end)) {
      const bool closes = i < own.end && ends_group(i);
      i64 total, group = first + groups + team.scan<i64>(closes, total);
      if (overwrites || closes) {
        low[group] = sorted[i];
        through[group] = i + 1;
        high[group + 1] = sorted[i + 1];
      }
      groups += total;
    }
    if (!team.leads() || !pieces.is_last(task)) return;
    above_zero[segment] = sorted[found.last] > 0 ? n : count_positive(sorted, found.last);
    n_groups[segment] = groups + 1;
    high[first] = sorted[0];
    low[first + groups] = sorted[found.last];
    through[first + groups] = n;
  }

  TEAM_FN static i64 count_positive(const double* descending, i64 length) {
    i64 count = 0;
    for (; length > 0; length /= 2) count += descending[count + (length - 1) / 2] > 0 ? length - length / 2 : 0;
    return count;
  }
};
KERNEL(TieGroups)
