// Counts scores against one segment's tie groups inside the kernel that finds them, so that no pair is written out.
// `TieGroups.kernel_counts` in gpulink/evaluation/tie_groups.py fills this in.
//
// Each of the first few teams has counts of its own. Any other team must list its pairs as usual.
#pragma once
#include "evaluation/group_guide.cuh"

struct ScoreCounts {
  GuideTables guides;  // These begin at the segment's own tables.
  i64 n_groups;
  i64 n_grouped;  // The scores in those groups.
  i64* counts;  // teams x `stride`: the scores at each place, as in place_in_groups.cu, and then those below all groups
  i64 stride;
  i64 n_teams;

  TEAM_FN bool are_kept_by(const Team& team) const { return team.index() < n_teams; }

  // Counts those of score_of(0) to score_of(n - 1) that reach `least`. With kAllReach, each of them does.
  // Taking a batch through one stage at a time lets the CPU overlap the look-ups, and use vectors for the buckets.
  template <bool kAllReach, class ScoreOf> TEAM_FN void add(const Team& team, i64 n, double least, ScoreOf score_of) const {
    constexpr i32 kBatch = GPU_TEAMS ? 1 : 256;
    const GroupGuide guide(guides, 0, n_groups, n_grouped);
    i64* own = counts + team.index() * stride;
    for (i64 first = team.lane() * kBatch; first < n; first += team.size() * kBatch) {
      double scores[kBatch];
      i32 buckets[kBatch], places[kBatch], size = 0;
      for (i64 i = first, end = lesser(first + kBatch, n); i < end; ++i) {
        const double score = scores[size] = score_of(i);
        size += kAllReach || score >= least;
      }
      for (i32 i = 0; i < size; ++i) buckets[i] = guide.bucket(scores[i]);
      for (i32 i = 0; i < size; ++i) places[i] = guide.place(scores[i], buckets[i]);
      for (i32 i = 0; i < size; ++i) atomic_add(own + places[i], 1);
    }
    team.sync();
  }
};
