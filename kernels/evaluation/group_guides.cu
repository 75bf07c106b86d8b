// Fills in the tables of group_guide.cuh for the groups that tie_groups.cu made.
// A task is one piece of one segment of one row. If the segments are cut, the first launch writes the edges, and the
// second the buckets, which need the edges of other pieces.
#include "evaluation/group_guide.cuh"
#include "lib/pieces.cuh"
#include "lib/ties.cuh"

struct GroupGuides {
  Pieces pieces;
  const double* high;  // rows x width
  const double* low;
  i64 width;
  const i64* group_start;  // of each segment, in a row of groups
  const i64* n_groups;     // rows x segments
  i64 n_segments;
  const double* tolerance;  // per row
  GuideTables guides;

  // Returns the next number above the value if `step` is 1, or below it if that is -1.
  TEAM_FN static double next_to(double value, i64 step) {
    if (value == 0) return step * double_of(1);
    return double_of(bits_of(value) + (value > 0 ? step : -step));
  }

  // The band's ceiling is rounded, so the exact edge may lie a few numbers to either side of it.
  TEAM_FN static double least_outranking(double score, double tolerance) {
    double edge = band_ceiling(greater(score, next_to(-infinity(), 1)), tolerance);
    while (outranks(edge, score, tolerance)) edge = next_to(edge, -1);
    while (edge < infinity() && !outranks(edge, score, tolerance)) edge = next_to(edge, 1);
    return edge;
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 ranking = pieces.segment(task), row = ranking / n_segments, segment = ranking % n_segments;
    const i64 n = n_groups[ranking];
    if (n == 0) return;
    const i64 first = row * width + group_start[segment], offset = GroupGuide::offset(first, ranking);
    const Range own = pieces.of(task, 0, n);
    double* edges = guides.edges + offset;
    if (!pieces.totals) {
      const auto upper_edge = [&](i64 g) { return g < n ? least_outranking(high[first + g], tolerance[row]) : -infinity(); };
      for (i64 g : team.each(own.begin, own.end)) edges[2 * g] = upper_edge(g);
      if (pieces.is_last(task))
        for (i64 i : team.each(0, kGuidePadding)) edges[2 * n + i] = -infinity();
      team.sync();
      // A score that ties with two groups goes to the lower one.
      for (i64 g : team.each(own.begin, own.end))
        edges[2 * g + 1] = greater(band_floor(low[first + g], tolerance[row]), g + 1 < own.end ? edges[2 * g + 2] : upper_edge(g + 1));
      if (pieces.are_cut()) return;
      team.sync();
    }

    const GroupGuide guide(guides, offset, n, group_start[segment + 1] - group_start[segment]);
    for (i64 edge : team.each(2 * own.begin, 2 * own.end + pieces.is_last(task))) {
      const i64 last = edge < 2 * n ? guide.bucket(edges[edge]) : guide.n_buckets;
      for (i64 b = edge ? guide.bucket(edges[edge - 1]) + 1 : 0; b <= last; ++b) guide.first_edge[b] = edge;
    }
  }
};
KERNEL(GroupGuides)
