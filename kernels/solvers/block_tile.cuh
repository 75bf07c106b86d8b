// A block of vectors over a graph's nodes, stored as [tile][node][kTile], so that one neighbour's
// values for a whole tile are adjacent: two vector loads on the CPU, one coalesced read on a GPU.
// A task is a run of nodes in one tile. Teams have kTile lanes on a GPU, a column each.
#pragma once
#include "lib/rows.cuh"

constexpr int kTile = 16;  // TILE in gpulink/solvers/blocks.py
constexpr int kColumnsPerLane = GPU_TEAMS ? 1 : kTile;

struct TileTask {
  i64 first_node, last_node;
  i64 values;  // where this lane's columns of node 0 are, in a block
  i64 column;  // this lane's first column
  i64 partial;  // where this lane's sums over the run go, in [tile][run][kTile]

  TEAM_FN TileTask(const Team& team, i64 task, i64 n_nodes, i64 run_length) {
    const i64 runs = (n_nodes + run_length - 1) / run_length, tile = task / runs;
    first_node = task % runs * run_length;
    last_node = lesser(first_node + run_length, n_nodes);
    values = tile * n_nodes * kTile + team.lane();
    column = tile * kTile + team.lane();
    partial = task * kTile + team.lane();
  }
};

// The loop is not fully unrolled, so that the host compiler vectorises over columns, not an outer loop.
#if GPU_TEAMS
#define EACH_COLUMN(c) for (int c = 0; c < kColumnsPerLane; ++c)
#else
#define EACH_COLUMN(c) _Pragma("GCC unroll 4") for (int c = 0; c < kColumnsPerLane; ++c)
#endif

// Prefetch this many entries ahead, across rows: a large graph's rows are short, and their tiles far apart.
constexpr i32 kAhead = 24;

// Adds the values of a node's neighbours to `sum`. `tile` points at this lane's columns of node 0.
// With kValues, each is multiplied by its entry's value.
template <bool kValues = false>
TEAM_FN void add_neighbors(const Rows& graph, i64 n_nodes, const double* tile, i64 node, double* sum) {
  const i32 last_entry = graph.start[n_nodes] - 1;
  for (i32 entry = graph.start[node], end = graph.start[node + 1]; entry < end; ++entry) {
    const double* other = tile + i64(graph.neighbors[entry]) * kTile;
    const double* soon = tile + i64(graph.neighbors[lesser(entry + kAhead, last_entry)]) * kTile;
    prefetch(soon), prefetch(soon + kColumnsPerLane - 1);
    const double value = kValues ? graph.values[entry] : 1;
    EACH_COLUMN(c) sum[c] += value * other[c];
  }
}
