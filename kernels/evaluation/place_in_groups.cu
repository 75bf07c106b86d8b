// Finds where other scores fall among the groups that tie_groups.cu made: just above a group, tied with it, or
// below them all. It writes each score's place, or adds to a count for each place.
//
// Each score takes one binary search, so negatives can come in any number of pieces and are never sorted. Where there
// are many scores, a table by their leading bits first narrows the search to a group or two. A task is one part of
// one segment of one row. Each part has its own counts, so no two teams write one address.
#include "lib/ties.cuh"
#include "runtime/team_arrays.cuh"

// The groups of one segment, best first.
struct Groups {
  const double *high, *low;
  i64 n;
  double tolerance;

  // Returns the place of a score, if the number of groups that lie wholly over it is from `least` to `most`.
  TEAM_FN i64 place(double score, i64 least, i64 most) const {
    i64 g = least;
    for (i64 length = most - least; length > 1;) {
      const i64 half = length / 2;
      g += low[g + half - 1] > score ? half : 0;
      length -= half;
    }
    g += (g < n) & (low[lesser(g, n - 1)] > score);
    // Whether a score ties cannot be predicted, so this has no branch.
    const bool ties_below = (g < n) & !outranks(score, high[lesser(g, n - 1)], tolerance);
    const bool ties_above = (g > 0) & !outranks(low[greater(g - 1, 0LL)], score, tolerance);
    return 2 * g + ties_below - (ties_above & !ties_below);
  }
};

// Cuts the range of the groups' scores into buckets by their leading bits, and knows the first group of each bucket.
class Guide {
  i32* first_group;
  i32 last_bucket, shift = 0;
  i64 top;

  // The sign, the exponent and 20 more bits, as a number that rises with the score.
  TEAM_FN static i64 leading_bits(double score) {
    const i32 bits = i32(bits_of(score) >> 32);
    return bits ^ ((bits >> 31) & 0x7fffffff);
  }
  TEAM_FN i64 bucket(double score) const {
    return lesser<i64>(greater(top - leading_bits(score), 0LL) >> shift, last_bucket);
  }

 public:
  TEAM_FN Guide(Team& team, Groups groups, i32* table, i32 n_buckets)
      : first_group(table), last_bucket(n_buckets - 1), top(leading_bits(groups.low[0])) {
    // The last group is left out of the range, since it is usually 0, whose bits are far from all the others'.
    const i64 range = top - leading_bits(groups.low[greater(groups.n - 2, 0LL)]);
    while (range >> shift >= n_buckets) ++shift;
    for (i64 b : team.each(0, n_buckets + 1)) {
      i64 g = 0;
      for (i64 length = groups.n; length > 0; length /= 2)
        g += bucket(groups.low[g + (length - 1) / 2]) < b ? length - length / 2 : 0;
      first_group[b] = g;
    }
    team.sync();
  }

  TEAM_FN i64 place(Groups groups, double score) const {
    const i32* range = first_group + bucket(score);
    return groups.place(score, range[0], range[1]);
  }
};

struct PlaceInGroups {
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
  i64 n_parts;
  const i64* multiplicity;  // how many times each score of a row counts; null for once
  i64* counts;              // parts x rows x width x 2: the scores just above each group, and tied with it; or null
  i64* above_zero;          // per task
  i64* places;              // like scores: 2 g just above group g, 2 g + 1 tied with it; or null
  OnChip<i32> guide;

  // Making a bucket takes one search, so it must serve many scores. More buckets than this for a group gain little.
  static constexpr i64 kScoresPerBucket = 32, kBucketsPerGroup = 16, kLeastBuckets = 32;

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 segment = task % n_segments, row = task / n_segments % n_rows, part = task / n_segments / n_rows;
    const i64 length = start[segment + 1] - start[segment];
    if (length == 0) return;
    const i64 begin = start[segment] + length * part / n_parts, end = start[segment] + length * (part + 1) / n_parts;
    const i64 first = row * width + group_start[segment], n = n_groups[row * n_segments + segment];
    const Groups groups{high + first, low + first, n, tolerance[row]};
    const double* values = scores + row * row_length;
    const auto search = [&](double score) { return n ? groups.place(score, 0, n) : 0; };

    const auto place_all = [&](auto place) {
      if (places)
        for (i64 i : team.each(begin, end)) places[row * row_length + i] = values[i] == 0 ? search(0) : place(values[i]);
      if (!counts) return;
      i64* own_counts = counts + 2 * (part * n_rows * width + first);
      const auto count = [&](i64 found, i64 times) {
        if (found < 2 * n) atomic_add(own_counts + found, times);
      };
      i64 zeros = 0, positive = 0;  // Many scores are 0, so the zeros are counted here and placed by one search.
      for (i64 i : team.each(begin, end)) {
        const double score = values[i];
        const i64 times = multiplicity ? multiplicity[i] : 1;
        if (score == 0) zeros += times;
        else count(place(score), times);
        positive += times * (score > 0);
      }
      zeros = team.sum(zeros);
      positive = team.sum(positive);
      if (!team.leads()) return;
      count(search(0), zeros);
      above_zero[task] += positive;
    };

    const i64 n_buckets = lesser(lesser((end - begin) / kScoresPerBucket, n * kBucketsPerGroup), guide.length - 1);
    if (n_buckets < kLeastBuckets) return place_all(search);
    const Guide table(team, groups, guide.of(team, n_buckets + 1), n_buckets);
    place_all([&](double score) { return table.place(groups, score); });
    team.sync();  // The next task overwrites the table.
  }
};
KERNEL(PlaceInGroups)
