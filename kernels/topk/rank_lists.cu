// Puts the best k of each list of scored targets in order, by the tie rule. A task is a list.
// A list whose ties form a chain fails.
#include "runtime/team_arrays.cuh"
#include "topk/shortlist.cuh"
#include "topk/sum_lists.cuh"

struct RankLists {
  SumLists lists;
  const double* thresholds;  // For each list, the least score to include. May be null.
  i64 k;
  double tolerance;
  SumLists best;  // Their `start` is given, and leaves enough space.
  Scratch<i32> nodes;
  Scratch<double> scores;
  OnChip<double> workspace;

  TEAM_FN void run(Team& team, i64 list) const {
    const i32 size = lists.count[list];
    Shortlist found{nodes.of(team, size + kPack), scores.of(team, size + kPack), size};
    for (i32 i : team.each(0, size)) {
      found.nodes[i] = lists.targets[lists.start[list] + i];
      found.scores[i] = lists.sums[lists.start[list] + i];
    }
    team.sync();
    if (thresholds || size > groups_for(k) + kPack)
      found.narrow(team, k, thresholds ? thresholds[list] : 0, tolerance, workspace.of(team));
    const i64 first = best.start[list];
    const i32 count = found.rank(team, k, tolerance, workspace.of(team), best.targets + first, best.sums + first, 1);
    if (team.leads()) best.count[list] = count == Shortlist::kNoOrder ? kUndecided : count;
    team.sync();
    for (i32 i : team.each(0, size + kPack)) found.nodes[i] = 0, found.scores[i] = 0;
  }
};
KERNEL(RankLists)
