// What the kernels of forests on one input share. A forest's training scores are given as tie groups,
// highest first, each with its counts of positives and negatives (gpulink/models/training.py).
//
// A tree splits halfway between neighbouring values of its bootstrap sample, so it answers any score
// with the leaf of the nearest group that it drew. In a fully grown tree, a leaf votes as that group does.
#pragma once
#include "runtime/random.cuh"
#include "lib/ties.cuh"

constexpr int TREES_PER_WORD = 64;
constexpr i64 WHOLE_VOTE = 1 << 30;  // votes are fixed-point, so that their sum is the same in any order

// The bootstrap draws each row Poisson(1) times, which makes groups independent: one of m rows is drawn
// Poisson(m) times. Row m of the table has its quantiles, and the last row the standard normal's.
constexpr int QUANTILES = 256, MOST_TABULATED = 32;  // mirrored in gpulink/models/batched_forest.py

TEAM_FN u64 first_trees(int count) { return count >= TREES_PER_WORD ? ~0ull : (1ull << greater(count, 0)) - 1; }

TEAM_FN i64 vote_of(double positives, double negatives) {
  return i64(positives / (positives + negatives) * WHOLE_VOTE);
}

// Whether `score` falls on the upper side of a split. One that ties with the threshold goes below, as an
// equal one does, so that rounding cannot send it either way.
TEAM_FN bool nearer_to_higher(double score, double higher, double lower, double tolerance) {
  return outranks(score, higher / 2 + lower / 2, tolerance);
}

// How often each tree draws the rows of one class of one group.
class Draws {
  const float* quantile;
  double centre, spread;

 public:
  TEAM_FN Draws(const float* table, i64 rows)
      : quantile(table + lesser<i64>(rows, MOST_TABULATED + 1) * QUANTILES),
        centre(rows > MOST_TABULATED ? rows : 0),
        spread(rows > MOST_TABULATED ? sqrt(double(rows)) : 1) {}
  TEAM_FN double at(u64 chance) const { return centre + spread * quantile[chance]; }
};

// How often each tree of a forest draws one group's positives and negatives.
struct Bootstrap {
  u64 stream;
  Draws positives, negatives;

  TEAM_FN u64 positive_chance(u64 tree) const { return random_bits(stream, tree) % QUANTILES; }
  TEAM_FN u64 negative_chance(u64 tree) const { return random_bits(stream, tree) / QUANTILES % QUANTILES; }
  TEAM_FN double drawn_positives(u64 tree) const { return positives.at(positive_chance(tree)); }
  TEAM_FN double drawn_negatives(u64 tree) const { return negatives.at(negative_chance(tree)); }
};

// The arguments of the kernels that train forests.
struct Forests {
  const i64* group_start;
  const i64* positives;
  const i64* negatives;
  const u64* streams;
  const i32* trees;
  const float* quantiles;
  i64 words;

  TEAM_FN Bootstrap bootstrap(i64 forest, i64 group) const {
    const u64 stream = random_bits(streams[forest], group - group_start[forest]);
    return {stream, {quantiles, positives[group]}, {quantiles, negatives[group]}};
  }
};
