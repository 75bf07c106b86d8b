// Gives each row of `graph` the weighted sum of its neighbours' vectors, and of its own if `with_own` is set,
// scaled to the usual length. A task is a row, and its lanes share out the columns.
#include "features/vectors.cuh"
#include "runtime/team_arrays.cuh"

struct SpreadVectors {
  Rows graph;
  const i16* vectors;
  const i16* weights;  // One for each vector, at most 256.
  i16* spread;
  bool* is_nonzero;
  i64 n_entries;
  i64 width;
  i64 with_own;
  OnChip<i32> sums;

  static constexpr i32 kMostNeighbors = 64;

  TEAM_FN void run(Team& team, i64 node) const {
    i32* __restrict__ sum = sums.of(team, width);
    const auto columns = team.each(0, i32(width));
    const auto add = [&](i64 other) {
      const i16* __restrict__ vector = vectors + other * width;
      const i16 weight = weights[other];
      for (auto column : columns) sum[column] += i32(weight) * vector[column];
    };
    for (auto column : columns) sum[column] = 0;
    if (with_own) add(node);
    const SampledRow row(graph.row(node), kMostNeighbors);
    for (i32 i = 0; i < row.size; ++i) {
      prefetch_vector(vectors, graph.neighbors[lesser<i64>(row.entry(i) + 10, n_entries - 1)], width);
      add(graph.neighbors[row.entry(i)]);
    }

    i64 squares = 0;
    for (auto column : columns) squares += i64(sum[column]) * sum[column];
    squares = team.sum(squares);
    const float scale = squares ? float(kLength / sqrt(double(squares))) : 0;
    i16* __restrict__ out = spread + node * width;
    for (auto column : columns) out[column] = i16(i32(float(sum[column]) * scale));
    if (team.leads()) is_nonzero[node] = squares > 0;
  }
};
KERNEL(SpreadVectors)
