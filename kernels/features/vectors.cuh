// Nodes' feature vectors: a row of 16-bit integers for each node, of length about kLength or all zero.
// Sums of integers do not depend on their order, so every device finds the same distances.
#pragma once

#include "lib/rows.cuh"

constexpr i32 kLength = 8192;  // LENGTH in gpulink/features/vectors.py
constexpr i32 kOrthogonal = 2 * kLength * kLength;  // The squared distance at which the cosine is 0.

// Returns this lane's share of the squared distance of two vectors.
template <class Columns> TEAM_FN i32 squared_distance(const i16* x, const i16* y, Columns columns) {
  i32 sum = 0;
  for (auto column : columns) {
    const i16 step = x[column] - y[column];
    sum += i32(step) * step;
  }
  return sum;
}

// A large graph's vectors are far apart in memory, and a CPU waits for each unless it is asked for early.
TEAM_FN void prefetch_vector(const i16* vectors, i64 node, i64 width) {
  if (GPU_TEAMS) return;
  for (i64 column = 0; column < width; column += 32) prefetch(vectors + node * width + column);
  prefetch(vectors + node * width + width - 1);
}

// At most `most` of a row's entries, evenly spaced, so that a hub costs no more than another node.
struct SampledRow {
  Row row;
  i32 size;
  TEAM_FN SampledRow(Row row, i64 most) : row(row), size(lesser<i64>(row.size(), most)) {}
  TEAM_FN i32 entry(i32 i) const { return row.begin + (size == row.size() ? i : i32(i64(i) * row.size() / size)); }
};
