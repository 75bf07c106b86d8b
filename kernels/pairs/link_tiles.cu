// Makes the tiles of link_tiles.cuh for some nodes, one a task, in two launches. With `bits` null it sets to 1 the
// element of `stored_before` after each tile that holds a link; once those are summed up, it fills the tiles.
#include "lib/rows.cuh"
#include "pairs/link_tiles.cuh"
#include "lib/node_table.cuh"

struct LinkTiles {
  Rows graph;
  const i32* higher;
  const i32* span;
  const i32* nodes;
  const i32* first_tile;  // by node
  i64 n_cells;
  i32* stored_before;
  i32* word;
  u32* bits;

  // Whether finding the empty tiles would cost more than they do.
  TEAM_FN bool all_stored(Team& team, const i32* around, i32 degree, i64 tiles) const {
    if (degree <= 256) return true;
    i64 entries = 0;
    for (i64 place : team.each(0, degree)) entries += span[2 * i64(around[place]) + 1] - span[2 * i64(around[place])];
    return team.sum(entries) >= 8 * tiles;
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

    const NodeTable table(team, degree, n_cells);
    for (i64 place : team.each(0, degree)) table.insert(around[place])->tag = place + 1;
    team.sync();
    for (i64 place : team.each_group(0, degree)) {
      const i64 x = around[place];
      table.each_nonzero(team.group(), higher, span[2 * x], span[2 * x + 1], tag_of, [&](u32 tag) {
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
