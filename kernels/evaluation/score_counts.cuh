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
  TEAM_FN i64* of(const Team& team) const { return counts + team.index() * stride; }
  TEAM_FN GroupGuide guide() const { return {guides, 0, n_groups, n_grouped}; }

  // Counts the `n` scores at `sums`, which are in `unit`s and above 0.
  TEAM_FN void add_sums(const Team& team, const double* sums, i32 n, double unit) const {
    add<1, false>(team, n, [&](i32 i, i32) { return sums[i] * unit; });
  }

  // Counts each score_of(i, column) that is above 0, for i below n and for kWidth columns.
  template <int kWidth, bool kDropsSome = true, class ScoreOf> TEAM_FN void add(const Team& team, i32 n, ScoreOf score_of) const {
    const GroupGuide guide = this->guide();
    i64* own = of(team);
#if !GPU_TEAMS
    if (n > kFewestInBatch / kWidth) {
      for (i32 first = 0; first < n; first += kBatch / kWidth) {
        double scores[1 + kBatch + kPack];
        const i32 length = lesser(n - first, kBatch / kWidth);
        for (i32 i = 0; i < length; ++i)
          for (i32 column = 0; column < kWidth; ++column) scores[1 + i * kWidth + column] = score_of(first + i, column);
        add_batch(team, guide, own, scores + 1, length * kWidth, kDropsSome);
      }
      return;
    }
#endif
    for (i64 i : team.each(0, i64(n) * kWidth))
      if (const double score = score_of(i / kWidth, i % kWidth); score > 0) atomic_add(own + guide.place(score), 1);
    team.sync();
  }

#if !GPU_TEAMS
  static constexpr i32 kBatch = 512, kFewestInBatch = 16;

  // Targets that follow one another often have the same paths, so each run of equal scores is placed once. Taking the
  // batch through one stage at a time lets the look-ups overlap. `scores` has room for one before it and a pack after.
  __attribute__((noinline)) static void add_batch(const Team& team, const GroupGuide guide, i64* own, double* scores,
                                                  i32 size, bool drops_some) {
    i32 starts[kBatch + kPack], places[kBatch];
    double changes[kBatch + kPack];
    const auto keep_marked = [&](const double* marks, i32 n) {
      i32 kept = 0;
      for (i32 i = 0; i < n; i += kPack)
        kept += append_marked(team, starts, scores, kept, i, lesser(n - i, kPack), pack_at(marks + i));
      return kept;
    };
    if (drops_some) size = keep_marked(scores, size);
    scores[-1] = 0;
    for (i32 i = 0; i < size; ++i) starts[i] = i, changes[i] = scores[i] != scores[i - 1];
    const i32 n_runs = keep_marked(changes, size);
    starts[n_runs] = size;
    for (i32 i = 0; i < n_runs; ++i) places[i] = guide.bucket(scores[i]);
    for (i32 i = 0; i < n_runs; ++i) prefetch(own + (places[i] = guide.place(scores[i], places[i])));
    for (i32 i = 0; i < n_runs; ++i) own[places[i]] += starts[i + 1] - starts[i];
  }
#endif
};
