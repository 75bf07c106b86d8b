// Finds where other scores fall among the groups that tie_groups.cu made: just above a group, tied with it, or
// below them all. It writes each score's place, or adds to a count for each place.
//
// Each score takes one binary search, or one look-up if there are guides. So negatives can come in any number of
// pieces, and are never sorted. A task is one piece of one segment of one row. The pieces of a segment each have their
// own counts if they have far more scores than there are groups. Otherwise they add to the same counts by claim(), and
// keep only those of the lowest groups, where most scores fall, to themselves until the end.
#include "evaluation/group_guide.cuh"
#include "lib/pieces.cuh"
#include "lib/ties.cuh"
#include "runtime/team_arrays.cuh"

struct PlaceInGroups {
  Pieces pieces;
  const double* high;  // rows x width
  const double* low;
  i64 width;
  const i64* group_start;  // of each segment, in a row of groups
  const i64* n_groups;     // rows x segments
  const double* tolerance;
  const double* scores;  // rows x row_length
  i64 row_length;
  const i64* start;  // of each segment, in a row of scores
  i64 n_segments;
  i64 n_rows;
  GuideTables guides;       // may be null
  const i64* multiplicity;  // how many times each score of a row counts; null for once
  i64 first_counted;        // The counts are for the groups from this one on,
  i64 n_counted;            // and for this many of them.
  i64* counts;              // rows x n_counted x 2: the scores just above each group, and tied with it; or null
  i64* above_zero;          // rows x segments
  OnChip<i64> lowest_counts;  // If this is empty, `counts` and `above_zero` have a first axis for a segment's pieces.
  i64* places;              // like scores: 2 g just above group g, 2 g + 1 tied with it; or null

  TEAM_FN static i64 place_of(double score, const double* high, const double* low, i64 n, double tolerance) {
    if (n == 0) return 0;
    i64 g = 0;  // becomes the first group that does not lie wholly over the score
    for (i64 length = n; length > 1;) {
      const i64 half = length / 2;
      g += low[g + half - 1] > score ? half : 0;
      length -= half;
    }
    g += low[g] > score;
    if (g < n && !outranks(score, high[g], tolerance)) return 2 * g + 1;
    return 2 * g - (g > 0 && !outranks(low[g - 1], score, tolerance));
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 ranking = pieces.segment(task), row = ranking / n_segments, segment = ranking % n_segments;
    const Range own = pieces.of(task, start[segment], start[segment + 1]);
    const i64 begin = own.begin, end = own.end;
    if (begin == end) return;
    const i64 first = row * width + group_start[segment], n = n_groups[ranking];
    const double* values = scores + row * row_length;
    const auto search = [&](double score) { return place_of(score, high + first, low + first, n, tolerance[row]); };

    const auto place_all = [&](auto place, auto times_of) {
      if (places)
        for (i64 i : team.each(begin, end)) places[row * row_length + i] = place(values[i]);
      if (!counts) return;
      const bool are_shared = lowest_counts.length > 0;
      const i64 table = (are_shared ? 0 : pieces.number(task) * n_rows) + row;
      i64* own_counts = counts + 2 * (table * n_counted + group_start[segment] - first_counted);
      const auto count_all = [&](auto add) {
        const auto count = [&](i64 found, i64 times) {
          if (found < 2 * n) add(found, times);
        };
        i64 zeros = 0, positive = 0;  // Many scores are 0, so the zeros are counted here and placed by one search.
        for (i64 i : team.each(begin, end)) {
          const double score = values[i];
          const i64 times = times_of(i);
          positive += times * (score > 0);
          if (score == 0) zeros += times;
          else count(place(score), times);
        }
        zeros = team.sum(zeros);
        positive = team.sum(positive);
        if (team.leads()) count(search(0), zeros), claim(above_zero + table * n_segments + segment, positive);
      };
      if (!are_shared) return count_all([&](i64 found, i64 times) { atomic_add(own_counts + found, times); });

      i64* lowest = lowest_counts.of(team);
      const i64 first_kept = greater(2 * n - lowest_counts.length, 0LL);
      lowest_counts.clear(team);
      team.sync();
      count_all([&](i64 found, i64 times) {
        if (found < first_kept) claim(own_counts + found, times);
        else atomic_add(lowest + (found - first_kept), times);
      });
      team.sync();
      for (i64 found : team.each(first_kept, 2 * n))
        if (const i64 times = lowest[found - first_kept]) claim(own_counts + found, times);
      team.sync();
    };

    const auto once = [](i64) { return 1; };
    if (multiplicity) return place_all(search, [&](i64 i) { return multiplicity[i]; });
    if (!guides.edges || n == 0) return place_all(search, once);
    const GroupGuide guide(guides, GroupGuide::offset(first, ranking), n,
                           group_start[segment + 1] - group_start[segment]);
    place_all([&](double score) { return score < infinity() ? guide.place(score) : search(score); }, once);
  }
};
KERNEL(PlaceInGroups)
