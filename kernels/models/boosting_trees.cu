// Grows the next tree of gradient boosting, level by level. A task is one learner.
//
// The tree is fitted to a sample of the examples, drawn in proportion to the sizes of their gradients, so every
// draw has a gradient of +1 or -1. It sees kSlots random inputs, and each node tries one random cut of each.
// The sums are integers, so every device grows the same tree.
#include "models/boosting.cuh"
#include "runtime/random.cuh"
#include "runtime/team_arrays.cuh"

constexpr int kSlots = 32;  // This must equal SLOTS in gpulink/models/stacked/boosting.py.
constexpr int kOne = 1 << 14;  // One draw's gradient. The sums of up to 2^16 draws fit in 32 bits.

struct Draw {
  i32 example, node, gradient, curvature;
};
static_assert(sizeof(Draw) == 16);

// A node's cuts, and the sums over its draws above each cut. No bin is below 1, so the first cut, which is 0,
// gives the node's totals.
struct Trial {
  i32 cut[kSlots], gradient[kSlots], curvature[kSlots];
};
static_assert(sizeof(Trial) == 384);

struct BoostingTrees {
  const u8* bins;  // A row per input.
  i64 n_examples;
  const i32* inputs;  // kSlots for each learner.
  const u8* cuts;     // A row per input.
  i64 n_cuts;
  const float* weights;  // A row per learner. Those of unlinked pairs are negative.
  const float* logits;
  const i64* gradient_totals;  // A row of running totals per learner.
  double units_per_one;
  const u64* streams;  // One for each learner.
  i64 n_draws;
  i64 depth;
  double learning_rate;
  double ridge;
  double least_gain;
  Draw* all_draws;     // Working memory: a row per learner.
  u8* all_drawn_bins;  // Working memory: kSlots for each draw.
  BoostedNode* trees;
  OnChip<Trial> level_trials;  // One for each node of the last level that is split.
  OnChip<i32> level_slots;     // The slot that each of those nodes chose.

  TEAM_FN void run(Team& team, i64 learner) const {
    const i64 n_nodes = (2 << depth) - 1;
    BoostedNode* tree = trees + learner * n_nodes;
    Draw* draws = all_draws + learner * n_draws;
    u8* drawn_bins = all_drawn_bins + learner * n_draws * kSlots;
    const i32* chosen = inputs + learner * kSlots;
    Trial* trials = level_trials.of(team, 1 << (depth - 1));
    i32* slots = level_slots.of(team, 1 << (depth - 1));
    const double per_draw = double(gradient_totals[(learner + 1) * n_examples - 1]) / n_draws;
    for (i64 node : team.each(0, n_nodes)) tree[node] = {kNoSplit, 0, 0, 0};
    draw(team, learner, per_draw, draws);
    team.sync();
    copy_bins(team, chosen, draws, drawn_bins);
    for (int width = 1; width < 1 << depth; width *= 2) {
      for (auto at : team.each(0, width * kSlots)) {
        const int slot = at % kSlots;
        const u32 pick = random_below(streams[learner], n_draws + width * kSlots + at, n_cuts);
        Trial& trial = trials[at / kSlots];
        trial.cut[slot] = slot ? cuts[chosen[slot] * n_cuts + pick] : 0;
        trial.gradient[slot] = trial.curvature[slot] = 0;
      }
      team.sync();
      add_up(team, draws, drawn_bins, trials);
      team.sync();
      for (auto node : team.each(0, width))
        slots[node] = split(trials[node], chosen, per_draw / units_per_one / kOne, tree, width - 1 + node);
      team.sync();
      if (2 * width < 1 << depth) descend(team, drawn_bins, trials, slots, draws);
      team.sync();
    }
  }

  // Draws at equal steps through the running totals, from a random start. Each lane takes a run of the draws.
  TEAM_FN void draw(Team& team, i64 learner, double per_draw, Draw* draws) const {
    const i64 row = learner * n_examples, run = (n_draws + team.size() - 1) / team.size(), first = team.lane() * run;
    const i64* totals = gradient_totals + row;
    const double start = random_below(streams[learner], 0, 1024) / 1024.0;
    const auto wanted = [&](i64 i) { return lesser(i64((i + start) * per_draw) + 1, totals[n_examples - 1]); };
    i64 example = lower_bound(totals, i64(0), n_examples, wanted(first));
    for (i64 i = first; i < lesser(first + run, n_draws); i++) {
      const i64 total = wanted(i);
      // Counting the totals that fall short in a window mispredicts fewer branches than stepping through them.
      for (int passed = 16; passed == 16; example += passed) {
        passed = 0;
        if (example + 16 <= n_examples)
          for (int next = 0; next < 16; next++) passed += totals[example + next] < total;
        else
          while (totals[example + passed] < total) passed++;
      }
      draws[i].example = example;
    }
    for (i64 i = first; i < lesser(first + run, n_draws); i++) {
      const i32 drawn = draws[i].example, sign = weights[row + drawn] < 0 ? -1 : 1;
      draws[i] = {drawn, 0, sign * kOne, i32(kOne * chance_against(-sign * logits[row + drawn]))};
    }
  }

  // Gathers the draws' bins into rows, a few draws at a time so that those rows stay in the cache.
  TEAM_FN void copy_bins(Team& team, const i32* chosen, const Draw* draws, u8* drawn_bins) const {
    const i64 together = 256 * team.size();
    for (i64 first = 0; first < n_draws; first += together)
      for (int slot = 0; slot < kSlots; slot++) {
        const u8* of_input = bins + chosen[slot] * n_examples;
        UNROLL_4
        for (i64 i : team.each(first, lesser(first + together, n_draws)))
          drawn_bins[i * kSlots + slot] = of_input[draws[i].example];
      }
  }

  TEAM_FN void add_up(Team& team, const Draw* draws, const u8* __restrict__ drawn_bins,
                      Trial* __restrict__ trials) const {
    for (i64 i : team.each_group(0, n_draws)) {
      const Draw one = draws[i];
      if (one.node < 0) continue;
      Trial& trial = trials[one.node];
      for (auto slot : team.group().each(0, kSlots)) {
        const i32 above = -i32(drawn_bins[i * kSlots + slot] > trial.cut[slot]);
        atomic_add(&trial.gradient[slot], one.gradient & above);
        atomic_add(&trial.curvature[slot], one.curvature & above);
      }
    }
  }

  // Splits the node at its best cut and returns that cut's slot, or 0 if none gains enough.
  TEAM_FN int split(const Trial& trial, const i32* chosen, double unit, BoostedNode* tree, int node) const {
    const auto step = [&](i32 gradient, i32 curvature) { return gradient * unit / (curvature * unit + ridge); };
    const auto merit = [&](i32 gradient, i32 curvature) { return gradient * unit * step(gradient, curvature); };
    const i32 gradient = trial.gradient[0], curvature = trial.curvature[0];
    if (node == 0) tree[0].value = learning_rate * step(gradient, curvature);
    const double unsplit = merit(gradient, curvature);
    double best_gain = least_gain;
    int best = 0;
    for (int slot = 1; slot < kSlots; slot++) {
      const i32 g = trial.gradient[slot], c = trial.curvature[slot];
      const double gain = merit(g, c) + merit(gradient - g, curvature - c) - unsplit;
      if (gain > best_gain) best_gain = gain, best = slot;
    }
    if (best == 0) return 0;
    const i32 g = trial.gradient[best], c = trial.curvature[best];
    tree[node] = {chosen[best], trial.cut[best], 0, float(best_gain)};
    tree[2 * node + 1].value = learning_rate * step(gradient - g, curvature - c);
    tree[2 * node + 2].value = learning_rate * step(g, c);
    return best;
  }

  // Moves each draw to its node's child, as numbered within the next level. A draw in a leaf gets -1.
  TEAM_FN void descend(Team& team, const u8* drawn_bins, const Trial* trials, const i32* slots, Draw* draws) const {
    for (i64 i : team.each(0, n_draws)) {
      const i32 node = draws[i].node;
      if (node < 0) continue;
      const i32 slot = slots[node];
      draws[i].node = slot ? 2 * node + (drawn_bins[i * kSlots + slot] > trials[node].cut[slot]) : -1;
    }
  }
};
KERNEL(BoostingTrees)
