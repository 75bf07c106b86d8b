// The links among one node's neighbours, as a bit matrix over their places in its row. Only the tiles
// of 16 rows by 32 columns that hold a link are stored: the neighbours of a hub are seldom dense. Its arrays:
//
//   first_tile      by node: where its matrix starts in stored_before
//   stored_before   for every tile, stored or not, band of rows by band: how many stored ones precede it
//   word, bits      for each stored tile: which 32 columns it covers, and its rows
#pragma once

#include "runtime/team.cuh"

constexpr int kTileRows = 16;

// A set of places in a row takes this many words.
TEAM_FN i32 words_for(i32 places) { return (places + 31) >> 5; }
