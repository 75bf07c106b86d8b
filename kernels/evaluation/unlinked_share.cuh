// The first `size` of one network's unlinked pairs, in the random order in which unlinked_pairs.cu draws them.
// `UnlinkedShare` in gpulink/evaluation/unlinked.py fills this in.
#pragma once
#include "lib/rows.cuh"
#include "runtime/random.cuh"

struct UnlinkedShare {
  Rows graph;
  i64 n_nodes;
  const i64* numbers_before;  // These three are as in unlinked_pairs.cu.
  const i32* first_partner;
  const i32* first_later;
  const u64* stream;
  i64 size;

  TEAM_FN Shuffle order() const { return Shuffle(*stream, numbers_before[n_nodes]); }

  // Returns the node after the last of a's partners.
  TEAM_FN i32 partners_end(i32 a) const {
    return first_partner[a] + i32(numbers_before[a + 1] - numbers_before[a]) + (graph.start[a + 1] - first_later[a]);
  }

  // Returns the number of the unlinked pair (a, b), given the entry of a's first neighbour after b.
  TEAM_FN i64 number(i32 a, i32 b, i32 next_entry) const {
    return numbers_before[a] + (b - first_partner[a]) - (next_entry - first_later[a]);
  }
};
