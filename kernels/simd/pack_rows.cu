// Rows as PackedRows (packed_rows.cuh). A task is a row, for one lane: only the CPU asks for them.
#include "lib/rows.cuh"

struct PackRows {
  Rows graph;
  u64* words;
  i32* n_words;

  TEAM_FN void run(Team&, i64 node) const {
    const Row row = graph.row(node);
    i32 count = 0;
    u64 word = ~0ull;
    for (i32 entry = row.begin; entry < row.end; ++entry) {
      const u64 first = u64(graph.neighbors[entry] & -32) << 32;
      const bool is_new = (word ^ first) >> 32;
      word = (is_new ? first : word) | 1ull << (graph.neighbors[entry] & 31);
      count += is_new;
      words[row.begin + count - 1] = word;
    }
    n_words[node] = 2 * count <= row.size() ? count : 0;  // a word costs about as much as two entries
  }
};
KERNEL(PackRows)
