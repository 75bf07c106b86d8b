// Builds the tiles of link_tiles.cuh for the given nodes. A task is a node. It takes two launches:
//  1. With `bits` null, it finds the tiles to store, and sets the element of `stored_before` after each to 1.
//  2. Once the caller has turned those into running sums, it fills the tiles.
#define SHORT_OF_REGISTERS
#include "lib/rows.cuh"
#include "pairs/link_tiles.cuh"
#include "lib/node_table.cuh"

struct LinkTiles {
  Rows graph;
  const i32* higher;
  const Row* higher_rows;
  const i32* nodes;
  const i32* first_tile;  // By node.
  i32* stored_before;
  i32* word;
  u32* bits;
  Scratch<u64> table_memory;
  OnChip<u32> table_filter;

  // Whether to store every tile, because finding the empty ones would take longer than reading them does.
  TEAM_FN bool all_stored(Team& team, const i32* around, i32 degree, i64 tiles) const {
    constexpr int kSmallDegree = 256, kEntriesPerDenseTile = 8;
    if (degree <= kSmallDegree) return true;
    i64 entries = 0;
    for (i64 place : team.each(0, degree)) entries += higher_rows[around[place]].size();
    return team.sum(entries) >= kEntriesPerDenseTile * tiles;
  }

  TEAM_FN void set(i32* before, i32 words, u32 row, u32 column) const {
    i32* tile = before + row / kTileRows * words + column / 32;
    if (bits) atomic_or(bits + i64(*tile) * kTileRows + row % kTileRows, 1u << column % 32);
    else atomic_or(tile + 1, 1);
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 center = nodes[task];
    const i32* around = graph.neighbors + graph.start[center];
    const i32 degree = graph.degree(center), words = words_for(degree);
    const i32 bands = (degree + kTileRows - 1) / kTileRows;
    i32* before = stored_before + first_tile[center];

    if (!bits && all_stored(team, around, degree, bands * words)) {
      for (i64 tile : team.each(0, bands * words)) before[tile + 1] = 1;
      return;
    }

    const NodeTable table(team, degree, table_memory, table_filter);
    for (i64 place : team.each(0, degree)) table.insert(around[place])->tag = place + 1;
    team.sync();
    for (i64 place : team.each_group(0, degree)) {
      const Row row = higher_rows[around[place]];
      table.each_nonzero(team.group(), higher, row.begin, row.end, tag_of, [&](u32 tag) {
        set(before, words, place, tag - 1);
        set(before, words, tag - 1, place);
      });
    }
    team.sync();
    table.clear(team, degree, [&](i64 place) { return around[place]; });

    if (!bits) return;
    for (i64 band : team.each_group(0, bands))
      for (i64 column : team.group().each(0, words)) {
        const i32* tile = before + band * words + column;
        if (tile[0] < tile[1]) word[tile[0]] = column;
      }
  }
};
KERNEL(LinkTiles)
