// SumTable: one source's integer sums, by target. The CPU has an array with a sum for every node. A GPU's teams
// have hash tables of a fixed size, which can overflow. Entries are numbered in the order in which their nodes
// first arrive. Where links have values, RealSums of real_sums.cuh takes its place.
//
//   SumTable(..., most, one_pass)   an empty table for `most` additions; with `one_pass` it is read only once
//   exclude(node)                   gives the node an entry before any is added, so that reads can start after it
//   add(node, term)                 adds to one sum
//   add_spans(...)                  for each i from `begin` to before `end`, adds the term of span_of(i) to its
//                                   nodes from `least` to before `stop` (0: no limit), about `entries` in all
//   add_bit_rows(...)               the same for rows of a matrix of bits; it exists only if kAddsBitRows
//   add_again, sum_of               for a node that has an entry
//   size(team)                      the number of entries; if it is above the capacity, the table has overflowed
//   read<kErase>(...)               copies some entries, perhaps less those below `least`; returns how many
//   clear(team, count)              empties the table, whose entries from `count` on are erased already
#pragma once

#include "runtime/team.cuh"

#if GPU_TEAMS
#include "topk/hashed_sums.cuh"
#else
#include "topk/dense_sums.cuh"
#endif
