// Integer sums by node for one source. The CPU has a sum for every node; a GPU's teams have hash tables of a
// set size, which can fill up. Nodes take places in the order that they first come, the barred ones first.
//
//   ScoreTable(...)            `most` additions will come; with `one_pass`, each place is read once, and forgotten
//   add_spans(...)             adds span_of(i)'s weight to each of its ascending nodes that lies from `least` to
//                              before `stop` (0: the end), for each i in a range; they are about `entries` in all
//   add_again, sum_of          for a node that has a place
//   size(team)                 the places so far; above the room of a table that can_fill(), some were left out
//   read<kForget>(...)         the nodes and sums of some places, perhaps less those below `least`; returns how many
//   clear(team, count)         empties the table, whose places from `count` on are forgotten already
#pragma once

#include "simd/pack.cuh"
#include "topk/spans.cuh"

// The power of two that takes this total weight nearest to 2^63. There is a little to spare, so that a total
// such as 1/2 + 1/3 + 1/6 gets one scale however it was rounded.
TEAM_FN double scale_for(double total) {
  return double_of((2 * 1023 + 62 - (bits_of(total * 1.001 + 0x1p-900) >> 52)) << 52);
}
TEAM_FN double unit_of(double scale) { return double_of((2 * 1023ull << 52) - bits_of(scale)); }  // its inverse

#if GPU_TEAMS
#include "topk/hashed_sums.cuh"
#else
#include "topk/dense_sums.cuh"
#endif
