// Converts each row to the words of a PackedRow (see packed_rows.cuh). A row that would not be faster to read
// that way gets 0 words. A task is a row, and a team is one lane, since only the CPU uses packed rows.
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
    n_words[node] = 2 * count <= row.size() ? count : 0;  // A word costs about as much as two entries.
  }
};
KERNEL(PackRows)
