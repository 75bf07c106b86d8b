// The arguments of the kernels that sort scores, and the sort of one team.
#pragma once
#include "lib/pieces.cuh"
#include "runtime/sort.cuh"

struct ScoreSegments {
  Pieces pieces;         // They count a segment for each segment of each row.
  const double* scores;  // rows x row_length
  i64 row_length;
  const i64* start;  // of each segment, in a row of scores
  i64 n_segments;

  TEAM_FN i64 row_of(i64 task) const { return pieces.segment(task) / n_segments; }
  TEAM_FN const double* scores_of(i64 task) const {
    return scores + row_of(task) * row_length + start[pieces.segment(task) % n_segments];
  }

  // Where the task's segment lies in an array of rows x width, where width = start[n_segments] - start[0].
  TEAM_FN Range packed(i64 task) const {
    const i64 segment = pieces.segment(task) % n_segments;
    const i64 shift = row_of(task) * (start[n_segments] - start[0]) - start[0];
    return {start[segment] + shift, start[segment + 1] + shift};
  }
};

// Scores in descending order, of which all from position `last` on are equal, and are stored only there.
struct SortedScores {
  const double* values;
  i64 last;
};

// Most pairs lack a feature and share its lowest score, so only the scores above the lowest are sorted.
// `kept` and `spare` have room for the n values, and one of them holds the result. n is at least 1.
TEAM_FN SortedScores sort_scores(Team& team, const double* values, i64 n, double* kept, double* spare) {
  double lowest = values[0];
  for (i64 i : team.each(0, n)) lowest = lesser(lowest, values[i]);
  lowest = team.min(lowest);

  i64 n_kept = 0;
  for (i64 i : team.rounds(0, n)) {
    const bool keep = i < n && values[i] > lowest;
    i64 total, place = n_kept + team.scan<i64>(keep, total);
    // A single lane can write every score and overwrite the unwanted ones, which saves a branch.
    if (keep || !GPU_TEAMS) kept[place] = values[i];
    n_kept += total;
  }
  double* sorted = team_sort(team, kept, spare, n_kept);
  if (team.leads()) sorted[n_kept] = lowest;
  team.sync();
  return {sorted, n_kept};
}
