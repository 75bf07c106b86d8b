// Finds each query's k nearest vectors, among those in the cells that it probes. A task is a query, and its lanes
// share out a cell's vectors. The best so far are a heap of keys in the query's row of `keys`, whose root is the worst.
// A key is the squared distance, and then the node xor a hash of the query, so that ties favour no node.
#include "features/vectors.cuh"

struct NearestVectors {
  Rows known;  // For each query's node, the nodes to leave out. Its `start` may be null.
  const i16* queries;  // A row for each node.
  const i32* sources;  // The queries' nodes.
  const i32* order;  // Each task's query. Queries that probe the same cells are adjacent, to share the cache.
  const i32* hashes;
  const i32* probes;  // The cells of each query. A negative one is skipped.
  const i32* cell_start;
  const i32* cell_nodes;
  const i16* cell_vectors;
  i64* keys;  // It comes filled with kNone.
  i64 n_probes;
  i64 k;
  i64 skips_itself;
  i64 variant;  // 0 for vectors of 32 columns, and 1 for 128.

  static constexpr i64 kNone = 0x7fffffffffffffff;

  TEAM_FN void replace_worst(i64* heap, i64 key) const {
    i32 at = 0;
    for (i32 child = 1; child < k; at = child, child = 2 * at + 1) {
      child += child + 1 < k && heap[child + 1] > heap[child];
      if (heap[child] < key) break;
      heap[at] = heap[child];
    }
    heap[at] = key;
  }

  TEAM_FN bool is_left_out(i32 source, i32 node) const {
    if (skips_itself && node == source) return true;
    return known.start && contains(known.neighbors, known.start[source], known.start[source + 1], node);
  }

  TEAM_FN void run(Team& team, i64 task) const {
    with_variant<2>(variant, [&](auto chosen) { search<decltype(chosen)::value ? 128 : 32>(team, order[task]); });
  }

  template <i32 kWidth> TEAM_FN void search(Team& team, i64 query) const {
    const i32 source = sources[query], hash = hashes[query];
    const i16* vector = queries + i64(source) * kWidth;
    i64* heap = keys + query * k;
    i64 worst = kNone;
    for (i64 probe = query * n_probes; probe < (query + 1) * n_probes; ++probe) {
      if (probes[probe] < 0) continue;
      const i32 end = cell_start[probes[probe] + 1];
      for (auto at : team.rounds(cell_start[probes[probe]], end)) {
        i64 key = kNone;
        if (at < end) {
          const i32 distance = squared_distance(vector, cell_vectors + i64(at) * kWidth, Strided<i32>{0, kWidth, 1});
          key = i64(distance) << 32 | (cell_nodes[at] ^ hash);
          if (key < worst && is_left_out(source, cell_nodes[at])) key = kNone;
        }
        for (i64 best; (best = team.min(key)) < worst;) {
          if (team.leads()) replace_worst(heap, best);
          worst = team.broadcast(team.leads() ? heap[0] : 0, 0);
          if (key == best) key = kNone;
        }
      }
    }
  }
};
KERNEL(NearestVectors)
