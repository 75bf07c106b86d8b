// Adds each learner's latest tree to the logits of the examples, and gives the size of each one's gradient.
// A task is one learner and one block of examples.
#include "models/boosting.cuh"
#include "runtime/team_arrays.cuh"

struct BoostingGradients {
  const u8* bins;  // A row per input.
  i64 n_examples;  // A multiple of kBlock.
  i64 n_learners;
  const BoostedNode* trees;  // One for each learner.
  i64 n_nodes;
  const float* weights;  // A row per learner. Those of unlinked pairs are negative.
  double units_per_one;
  float* logits;  // A row per learner.
  i64* gradient_units;
  OnChip<u8> reached_nodes;

  static constexpr int kBlock = 512;  // This must equal BLOCK in gpulink/models/stacked/boosting.py.

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 learner = task % n_learners, first = task / n_learners * kBlock, at = learner * n_examples + first;
    const BoostedNode* tree = trees + learner * n_nodes;
    u8* reached = reached_nodes.of(team, kBlock);
    for (auto i : team.each(0, kBlock)) reached[i] = 0;
    // Applying every split to every example takes more steps than descending, but they vectorise.
    for (int node = 0; node < n_nodes / 2; node++) {
      if (tree[node].input == kNoSplit) continue;
      const u8* of_input = bins + tree[node].input * n_examples + first;
      const u8 here = node, cut = tree[node].cut, left = 2 * node + 1;
      for (auto i : team.each(0, kBlock)) {
        const u8 next = left + (of_input[i] > cut);
        reached[i] = reached[i] == here ? next : reached[i];
      }
    }
    for (auto i : team.each(0, kBlock)) logits[at + i] += tree[reached[i]].value;
    const float scale = units_per_one;
    for (auto i : team.each(0, kBlock)) {
      const float weight = weights[at + i], logit = logits[at + i];
      gradient_units[at + i] = i64(scale * greater(weight, -weight) * chance_against(weight < 0 ? -logit : logit));
    }
  }
};
KERNEL(BoostingGradients)
