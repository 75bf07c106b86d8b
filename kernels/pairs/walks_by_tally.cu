// Walks, or simple paths, of 2 to `length` links between given pairs, without forming A². With `weights`,
// also the sums over them of the product of their inner nodes' weights.
//
// Call a walk a-u-w-v-b. A task (source_task.cuh) tallies the walks a-u-w by their end w, and then sums
// the tally over the row of each listed v. Two things keep that cheap on skewed graphs:
//  - A hub's long row would be read again for nearly every source. Where `hub_table` has its row of A²
//    (hub_walks.cu) and the other end's rows are short, walks through it are looked up there instead.
//  - On a GPU, a tally in main memory costs a memory transaction per walk. With a `window`, the tally
//    is on-chip, and the task goes through the w a window at a time.
//
// Simple paths are the walks less those that turn back, all of which pass a common neighbour.
#define SHORT_OF_REGISTERS
#include "lib/rows.cuh"
#include "pairs/tally_task.cuh"

struct WalksByTally {
  Rows graph;
  const i32* node_start;
  i64 n_members;
  const double* weights;
  const double* weight_around;  // each node's sum of its neighbours' weights; for weighted simple paths
  i64 variant;  // the kind of cell, plus 3 with a window
  i64 length;
  i64 simple;
  const i32* a;
  const i32* b;
  i64 n_pairs;
  const i64* plan;
  const i64* task_start;
  const i64* tasks;        // which of them this launch runs; null: all
  const i64* note_slots;   // per task, a power of two above its rows' entries; null: n_slots
  const i64* tally_slots;  // likewise, above its source's two-step walks
  i64 most_notes;          // the greatest of each in this launch
  i64 most_cells;
  i64 n_slots;             // a power of two, at least the largest member's nodes
  i64 window;              // cells on-chip, or 0
  const i32* hub_number;   // a node's row in the table, or -1
  const void* hub_table;
  i64 hub_row_length;
  const u64* words;        // of pack_rows.cu, or null
  const i32* n_words;
  i64* counts;             // a row per length from 2
  double* sums;            // likewise

  TEAM_FN void run(Team& team, i64 position) const {
    with_variant<GPU_TEAMS ? 5 : 3>(variant, [&](auto chosen) {
      constexpr int kVariant = decltype(chosen)::value;
      const Carver scratch{team.scratch<char>()};
      using Cell = typename CellOf<kVariant % 3>::Type;
      TallyTask<Cell, kVariant / 3, WalksByTally>(*this, team, tasks ? tasks[position] : position, scratch).run();
    });
  }
};
KERNEL(WalksByTally)
