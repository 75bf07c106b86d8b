// Draws the bootstrap samples ("bags") of many forests. Each training group gets a bit per tree, which is set
// if that tree's sample holds a row of the group. A lane takes one group, so one huge forest is spread over
// the device as evenly as thousands of small ones.
#include "models/forest.cuh"

struct DrawBags : Forests {
  const i32* forest_of;
  const u32* first_drawn;  // For m rows, the first quantile at which Poisson(m) is not 0.
  u64* bag;

  TEAM_FN void run(Team&, i64 group) const {
    const i32 forest = forest_of[group];
    const Bootstrap sample = bootstrap(forest, group);
    const u64 least_positive = first_drawn[lesser<i64>(positives[group], MOST_TABULATED)];
    const u64 least_negative = first_drawn[lesser<i64>(negatives[group], MOST_TABULATED)];
    for (int word = 0; word < words; word++) {
      const int first = word * TREES_PER_WORD, n_trees = trees[forest] - first;
      u64 drew = 0;
      for (u64 bit = 0; bit < TREES_PER_WORD; bit++)  // of fixed length and with no look-up, so it vectorises
        drew |= u64((sample.positive_chance(first + bit) >= least_positive) |
                    (sample.negative_chance(first + bit) >= least_negative)) << bit;
      bag[group * words + word] = drew & first_trees(n_trees);
    }
  }
};
KERNEL(DrawBags)
