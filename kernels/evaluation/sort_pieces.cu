// One step of a merge sort of long segments of scores, highest first. A task writes one piece of one segment of one row.
//
// The first step sorts each piece. Each later step merges pairs of sorted runs, and a piece's lanes make equal
// stretches of its part of the merge.
#include "evaluation/score_segments.cuh"

struct SortPieces : ScoreSegments {
  i64 run_pieces;  // how many pieces a sorted run of `earlier` has, or 0 in the first step
  double* earlier;  // rows x width: the result of the last step, or working space in the first
  double* sorted;

  TEAM_FN void run(Team& team, i64 task) const {
    const Range whole = packed(task), own = pieces.of(task, whole.begin, whole.end);
    const i64 n = own.end - own.begin;
    if (n == 0) return;
    if (run_pieces) return merge(team, task, whole, own);
    double* out = sorted + own.begin;
    const SortedScores found = sort_scores(team, scores_of(task) + (own.begin - whole.begin), n, out, earlier + own.begin);
    const double lowest = found.values[found.last];
    team.sync();
    for (i64 i : team.each(0, n)) out[i] = i < found.last ? found.values[i] : lowest;
  }

  TEAM_FN void merge(Team& team, i64 task, Range whole, Range own) const {
    const i64 first_piece = pieces.number(task) & -(2 * run_pieces);
    const auto run_start = [&](i64 run) {
      return whole.begin + pieces.offset(first_piece + run * run_pieces, whole.end - whole.begin);
    };
    const i64 left = run_start(0), right = run_start(1), stop = run_start(2);
    const auto lane_start = [&](i64 lane) { return own.begin - left + (own.end - own.begin) * lane / team.size(); };
    merge_stretch(earlier + left, right - left, earlier + right, stop - right, lane_start(team.lane()),
                  lane_start(team.lane() + 1), sorted + left);
  }
};
KERNEL(SortPieces)
