// Computes a forest's answer at each of its training values, which is the mean vote of its trees.
//
// Each tree votes by the nearest group in its bag, and the order by distance is the same for all trees.
// So one walk outwards settles 64 trees at a time, in about five steps, and no tree is ever built.
// Trees of limited depth are the exception: `leaf_votes` then comes from split_trees.cu.
#include "models/forest.cuh"

struct ForestVotes : Forests {
  const i32* forest_of;
  const double* value;
  double tolerance;
  const u64* bag;
  const i32* leaf_votes;
  double* answer;

  // The summed votes of some trees of one word, which all drew the group.
  TEAM_FN i64 votes(i32 forest, i64 group, int word, u64 voters) const {
    const i64 first = word * TREES_PER_WORD;
    i64 sum = 0;
    if (leaf_votes) {
      for (; voters; voters &= voters - 1) sum += leaf_votes[group * words * TREES_PER_WORD + first + lowest_bit(voters)];
    } else if (positives[group] == 0 || negatives[group] == 0) {
      sum = popcount(voters) * (negatives[group] == 0 ? WHOLE_VOTE : 0);
    } else {
      const Bootstrap sample = bootstrap(forest, group);
      for (; voters; voters &= voters - 1) {
        const u64 tree = first + lowest_bit(voters);
        sum += vote_of(sample.drawn_positives(tree), sample.drawn_negatives(tree));
      }
    }
    return sum;
  }

  TEAM_FN void run(Team&, i64 group) const {
    const i32 forest = forest_of[group];
    const i64 begin = group_start[forest], end = group_start[forest + 1];
    i64 sum = 0, voting = trees[forest];
    for (int word = 0; word < words; word++) {
      u64 waiting = first_trees(trees[forest] - word * TREES_PER_WORD);
      i64 at = group, higher = group - 1, lower = group + 1;
      while (true) {
        const u64 voters = waiting & bag[at * words + word];
        sum += votes(forest, at, word, voters);
        waiting ^= voters;
        if (!waiting || (higher < begin && lower == end)) break;
        const bool up = lower == end ||
                        (higher >= begin && nearer_to_higher(value[group], value[higher], value[lower], tolerance));
        at = up ? higher-- : lower++;
      }
      voting -= popcount(waiting);  // a tree may draw nothing at all from a few rows
    }
    answer[group] = voting ? double(sum) / double(voting * WHOLE_VOTE) : 0.5;
  }
};
KERNEL(ForestVotes)
