// Counts the walks, or the simple paths, of 2 to `length` links between given pairs, without forming A². With
// `factors`, it also sums over them the product of their inner nodes' factors.
//
// Call a walk a-u-w-v-b. A task (see source_task.cuh) tallies the walks a-u-w by their end w, and then sums the
// tally over the row of each listed v. Simple paths are the walks less those that turn back, all of which pass a
// common neighbour. For 3 links it pays where a source has many pairs. For 4 links it is the only method, except
// for paths_by_pair.cu on small graphs.
//
// Two things keep it fast on graphs with hubs:
//  - A hub's long row would be read again for nearly every source. If `hub_table` has its row of A² (hub_walks.cu)
//    and the other end's rows are short, the walks through the hub are looked up there instead.
//  - On a GPU, a tally in main memory costs a memory transaction per walk. With a `window`, the tally is on-chip,
//    and the task goes through the nodes w one window at a time.
#define SHORT_OF_REGISTERS
#define MOST_REGISTERS (VARIANT == 0 ? 72 : 255)  // Plain counts fit in so few, and more blocks are then resident.
#include "pairs/tally_task.cuh"

struct WalksByTally : WalkArguments {
  const double* factors_around;  // Each node's sum of its neighbours' factors, for simple paths of 4 links.
  i64 variant;  // The kind of cell, plus 3 with a window.
  i64 length;
  i64 simple;
  OnChip<char> window_cells;
  OnChip<i32> counter;
  const i64* tally_slots;  // Like mark_slots, for the tally.
  i64 window;              // The number of cells on-chip, or 0.
  const i32* hub_number;   // Each node's row in the table, or -1.
  const void* hub_table;
  i64 hub_row_length;
  const u64* words;        // The rows as pack_rows.cu packs them, or null.
  const i32* n_words;
  Scratch<ReachedWithFactors> reached;
  Scratch<Row> slices;
  Scratch<i32> near_hubs;
  Scratch<i32> middles;
  Scratch<char> cells;
  Scratch<i32> cell_keys;

  TEAM_FN void run(Team& team, i64 position) const {
    with_variant<GPU_TEAMS ? 5 : 3>(variant, [&](auto chosen) {
      constexpr int kVariant = decltype(chosen)::value;
      using Cell = typename CellOf<kVariant % 3>::Type;
      TallyTask<Cell, kVariant / 3, WalksByTally>(*this, team, tasks ? tasks[position] : position).run();
    });
  }
};
KERNEL(WalksByTally)
