// Tables that place a score among one segment's tie groups in constant time. group_guides.cu fills them in.
//
// Each group has two edges: the least score that outranks it, and the least that ties with it. The edges descend, so
// a score's place is the number of edges above it. The range of scores is cut into buckets by their leading bits,
// and counting starts at the first edge of the score's bucket, which seldom has more than a few.
#pragma once
#include "simd/count_greater.cuh"

constexpr i64 kGuidePadding = 8;  // This is GUIDE_PADDING in gpulink/evaluation/tie_groups.py.
constexpr i64 kExponentsKept = 9;
static_assert(kGuidePadding >= kValuesCompared, "a comparison may read this far beyond the last edge");

TEAM_FN double infinity() { return double_of(0x7ff0ull << 48); }

// Each segment of each row has two elements of each array for each of its scores, and then the padding.
struct GuideTables {
  double* edges;
  i32* first_edge;  // per bucket
};

class GroupGuide {
  i64 top;
  i32 shift, least = 0;

  // The sign, the exponent and 20 more bits, as a number that rises with the score. Both zeros give 0, as does any
  // positive score whose bits are below `least`.
  TEAM_FN i64 leading_bits(double score) const {
    const i32 bits = i32(bits_of(score + 0.0) >> 32);
    return greater((bits & 0x7fffffff) - least, 0) ^ (bits >> 31);
  }

 public:
  double* edges;
  i32* first_edge;
  i64 n_edges, n_buckets;

  TEAM_FN static i64 offset(i64 first_group, i64 segment_number) { return 2 * first_group + kGuidePadding * segment_number; }

  // The edges must be filled in. The segment's `n_groups` groups, at least one, hold `n_scores` scores.
  TEAM_FN GroupGuide(GuideTables all, i64 offset, i64 n_groups, i64 n_scores)
      : edges(all.edges + offset), first_edge(all.first_edge + offset), n_edges(2 * n_groups),
        n_buckets(lesser(2 * n_scores, 16 * n_groups)) {
    // The last group is left out of the range, since it is usually 0, whose bits are far from all the others'.
    const double highest = edges[0], lowest = edges[greater(n_edges - 3, 0LL)];
    // Between scores of both signs lie two thousand exponents that hardly any score has. All but the largest few
    // are passed over, or they would take nearly all the buckets.
    if (highest > 0 && lowest < 0) least = greater(leading_bits(greater(highest, -lowest)) - (kExponentsKept << 20), 0LL);
    top = leading_bits(highest);
    const i64 range = top - leading_bits(lowest);
    shift = greater(highest_bit(range | 1) - highest_bit(n_buckets), 0);
    shift += range >> shift >= n_buckets;
  }

  TEAM_FN i64 bucket(double score) const { return lesser(greater(top - leading_bits(score), 0LL) >> shift, n_buckets - 1); }

  // The score must be below infinity, since no edge can lie above that.
  TEAM_FN i64 place(double score) const { return place(score, bucket(score)); }
  TEAM_FN i64 place(double score, i64 b) const {
    i64 place = first_edge[b];
    const i32 above = count_greater(edges + place, score);
    place += above;
    if (above < kValuesCompared) return place;
    for (i64 length = first_edge[b + 1] - place; length > 0; length /= 2)
      place += edges[place + (length - 1) / 2] > score ? length - length / 2 : 0;
    return place;
  }
};
