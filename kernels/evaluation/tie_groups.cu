// Sorts each segment of each row of scores and cuts it into tie groups, best first: a score that ties
// with the one before it joins that one's group. A task is one segment of one row.
//
// Most pairs lack a feature and share its lowest score, so only the scores above the lowest are sorted.
#include "runtime/sort.cuh"
#include "lib/ties.cuh"

struct TieGroups {
  const double* scores;     // rows x row_length
  i64 row_length;
  const i64* start;         // of each segment, in a row of scores
  i64 n_segments;
  const double* tolerance;  // per row
  double* work;             // rows x 2 width, where width = start[n_segments] - start[0]
  double* high;             // rows x width: a segment's groups begin where its scores do
  double* low;
  i64* through;             // the scores in this group and in better ones
  i64* n_groups;            // per task
  i64* above_zero;          // per task: the number of positive scores

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 row = task / n_segments, segment = task % n_segments;
    const i64 n = start[segment + 1] - start[segment];
    const i64 first = row * (start[n_segments] - start[0]) + start[segment] - start[0];
    const double* values = scores + row * row_length + start[segment];

    double lowest = n ? values[0] : 0;
    i64 positive = 0;
    for (i64 i : team.each(0, n)) {
      lowest = lesser(lowest, values[i]);
      positive += values[i] > 0;
    }
    lowest = team.min(lowest);
    positive = team.sum(positive);

    double* kept = work + 2 * first;
    i64 n_kept = 0;
    for (i64 i : team.rounds(0, n)) {
      const bool keep = i < n && values[i] > lowest;
      i64 total, place = n_kept + team.scan<i64>(keep, total);
      // A single lane can write every score and overwrite the unwanted ones, which saves a branch.
      if (keep || !GPU_TEAMS) kept[place] = values[i];
      n_kept += total;
    }
    double* sorted = team_sort(team, kept, kept + n, n_kept);
    if (team.leads() && n) sorted[n_kept] = lowest;
    team.sync();

    i64 groups = 0;  // The groups that have ended so far. A group ends at a score that outranks the next one.
    for (i64 i : team.rounds(0, n_kept)) {
      const bool closes = i < n_kept && outranks(sorted[i], sorted[i + 1], tolerance[row]);
      i64 total, group = first + groups + team.scan<i64>(closes, total);
      if (closes || !GPU_TEAMS) {
        low[group] = sorted[i];
        through[group] = i + 1;
        high[group + 1] = sorted[i + 1];
      }
      groups += total;
    }
    if (!team.leads()) return;
    above_zero[task] = positive;
    n_groups[task] = n ? groups + 1 : 0;
    if (n == 0) return;
    high[first] = sorted[0];
    low[first + groups] = lowest;
    through[first + groups] = n;
  }
};
KERNEL(TieGroups)
