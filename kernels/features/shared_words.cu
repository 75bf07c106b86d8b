// Compares the sparse features, or words, of pairs (a, b) and of their neighbours. With x for a node's words and
// y for the weighted sum of x over a node and its neighbours, each pair gets four integers:
//   x_a·x_b    y_a·y_b    the sum of x_a·x_u over b's neighbours u    the greatest of those x_a·x_u
// A task is a run of pairs that are sorted by a. It lays out x_a and y_a by word, and then reads b's side once.
#include "features/vectors.cuh"
#include "runtime/team_arrays.cuh"

struct WordOfSource {
  i32 own, around;
};
static_assert(sizeof(WordOfSource) == 8);

struct SharedWords {
  Rows graph;
  const i32* word_start;
  const i32* words;
  const i16* values;  // Each node's have a length of at most kLength.
  const i16* weights;  // One for each node, at most 256.
  const i32* a;
  const i32* b;
  const i32* order;
  i64* sums;  // 4 x n_pairs
  i64 n_pairs;
  i64 pairs_per_task;
  i64 most_neighbors;
  Scratch<WordOfSource> by_word;

  // Adds a source's words to the table, or with a sign of -1 takes them out again.
  TEAM_FN void lay_out(Team& team, WordOfSource* table, i32 source, i32 sign) const {
    team.sync();
    const SampledRow row(graph.row(source), most_neighbors);
    for (i32 i = -1; i < row.size; ++i) {
      const i32 node = i < 0 ? source : graph.neighbors[row.entry(i)], weight = sign * weights[node];
      for (auto at : team.each(word_start[node], word_start[node + 1])) {
        if (i < 0) table[words[at]].own += sign * values[at];
        table[words[at]].around += weight * values[at];
      }
      team.sync();
    }
  }

  TEAM_FN void compare(Team& team, const WordOfSource* table, i64 pair) const {
    const SampledRow row(graph.row(b[pair]), most_neighbors);
    i64 direct = 0, around = 0, total = 0, greatest = 0;
    for (i32 i = -1; i < row.size; ++i) {
      const i32 node = i < 0 ? b[pair] : graph.neighbors[row.entry(i)];
      i64 with_own = 0, with_around = 0;
      for (auto at : team.each(word_start[node], word_start[node + 1])) {
        with_own += i64(values[at]) * table[words[at]].own;
        with_around += i64(values[at]) * table[words[at]].around;
      }
      around += weights[node] * with_around;
      with_own = team.sum(with_own);
      if (i < 0) direct = with_own;
      else if (node != a[pair]) total += with_own, greatest = greater(greatest, with_own);
    }
    around = team.sum(around);
    if (!team.leads()) return;
    sums[pair] = direct, sums[n_pairs + pair] = around;
    sums[2 * n_pairs + pair] = total, sums[3 * n_pairs + pair] = greatest;
  }

  TEAM_FN void run(Team& team, i64 task) const {
    WordOfSource* table = by_word.of(team);
    const i64 end = lesser((task + 1) * pairs_per_task, n_pairs);
    for (i64 at = task * pairs_per_task; at < end;) {
      const i32 source = a[order[at]];
      lay_out(team, table, source, 1);
      for (; at < end && a[order[at]] == source; ++at) compare(team, table, order[at]);
      lay_out(team, table, source, -1);
    }
  }
};
KERNEL(SharedWords)
