// The links among one node's neighbours, as a bit matrix. Its rows and columns are the neighbours' places,
// which are their positions in that node's row. The matrix is cut into tiles of 16 rows by 32 columns, and
// a band is one row of tiles. A hub's neighbours are seldom densely linked, so its empty tiles are not stored.
//
//   first_tile      for each node, where its matrix starts in stored_before
//   stored_before   for every tile, band by band, how many stored tiles come before it
//   word            for each stored tile, which 32 columns it covers
//   bits            for each stored tile, its 16 rows
#pragma once

#include "runtime/team.cuh"

constexpr int kTileRows = 16;

// Returns the number of words in a bit set of this many places.
TEAM_FN i32 words_for(i32 places) { return (places + 31) >> 5; }
