// Computes the squared distance from left[a] to right[b]. With `most_neighbors`, it is the least distance to
// right[u] over b's neighbours u other than a, and at most kOrthogonal. A task is a pair.
#include "features/vectors.cuh"

struct VectorDistances {
  Rows graph;
  const i16* left;
  const i16* right;
  const bool* is_nonzero;  // For each vector of `right`. A zero vector counts as orthogonal.
  const i32* a;
  const i32* b;
  i32* distances;
  i64 n_pairs;
  i64 width;
  i64 most_neighbors;

  TEAM_FN void run(Team& team, i64 pair) const {
    const auto distance_to = [&](i32 node) {
      if (!is_nonzero[node]) return kOrthogonal;
      return team.sum(squared_distance(left + a[pair] * width, right + node * width, team.each(0, i32(width))));
    };
    const i64 soon = lesser(pair + 8, n_pairs - 1);
    prefetch_vector(left, a[soon], width);
    if (most_neighbors) prefetch(graph.neighbors + graph.start[b[soon]]);
    else prefetch_vector(right, b[soon], width);
    i32 least = most_neighbors ? kOrthogonal : distance_to(b[pair]);
    if (most_neighbors) {
      const SampledRow row(graph.row(b[pair]), most_neighbors);
      for (i32 i = 0; i < row.size; ++i) prefetch_vector(right, graph.neighbors[row.entry(i)], width);
      for (i32 i = 0; i < row.size; ++i) {
        const i32 node = graph.neighbors[row.entry(i)];
        if (node != a[pair]) least = lesser(least, distance_to(node));
      }
    }
    if (team.leads()) distances[pair] = least;
  }
};
KERNEL(VectorDistances)
