// A team's table of two numbers for each node of a small set. Both are 0 for every other node.
//
// On the CPU it is an array in scratch, as long as the largest graph of the batch. Thousands of those
// do not fit a GPU, where it is a hash table behind an on-chip filter that answers most misses.
// gpulink/counts/node_table.py sizes both.
//
//   NodeTable(team, most, cells)  an empty table for up to `most` nodes, in the first `cells` cells of scratch
//   insert(node)                  its cell; lanes may insert one node at once. Sync before any find()
//   find(node)                    its cell. For a node not in the table: null, or a blank cell to be left blank
//   clear(team, nodes, count)     zeroes the scratch again, once called for all that were inserted
//   after<T>()                    the scratch beyond the table
#pragma once

#include "team.cuh"

#if GPU_TEAMS

struct alignas(16) NodeCell {
  u32 tag, count;
  i32 key;  // the node plus one
};

struct NodeTable {
  static constexpr int kFilterWordsPerLane = 16;
  NodeCell* cells;
  NodeCell* end;
  u32* filter;
  u32 capacity, filter_words;

  TEAM_FN NodeTable(Team& team, i64 most, i64 n_cells)
      : cells(team.scratch<NodeCell>()), end(cells + n_cells), filter(team.shared<u32>()),
        capacity(2 * most + 1), filter_words(lesser<i64>(2 * most + 1, kFilterWordsPerLane * team.size())) {
    for (i64 word : team.each(0, filter_words)) filter[word] = 0;
    team.sync();
  }
  TEAM_FN static u32 hash(i32 node) { return u32(node) * 2654435769u; }
  TEAM_FN static u32 below(u32 hashed, u32 limit) { return u64(hashed) * limit >> 32; }
  TEAM_FN static u32 filter_bits(u32 hashed) { return 1u << (hashed >> 8 & 31) | 1u << (hashed >> 13 & 31); }
  TEAM_FN u32 next(u32 at) const { return at + 1 == capacity ? 0 : at + 1; }

  TEAM_FN NodeCell* insert(i32 node) const {
    const u32 hashed = hash(node);
    atomic_or(filter + below(hashed, filter_words), filter_bits(hashed));
    for (u32 at = below(hashed, capacity);; at = next(at)) {
      const i32 key = atomic_cas(&cells[at].key, 0, node + 1);
      if (key == 0 || key == node + 1) return cells + at;
    }
  }
  TEAM_FN NodeCell* find(i32 node) const {
    const u32 hashed = hash(node);
    if (filter_bits(hashed) & ~filter[below(hashed, filter_words)]) return nullptr;
    for (u32 at = below(hashed, capacity);; at = next(at)) {
      const i32 key = cells[at].key;
      if (key == node + 1) return cells + at;
      if (key == 0) return nullptr;
    }
  }
  TEAM_FN void clear(Team& team, const i32*, i64) const {
    for (i64 at : team.each(0, capacity)) cells[at] = {};
  }
  template <class T> TEAM_FN T* after() const { return (T*)end; }
};

#else

struct NodeCell {
  u32 tag, count;
};

struct NodeTable {
  NodeCell* cells;
  u32 mask;  // a graph's ids are consecutive, so they differ in their low bits

  TEAM_FN NodeTable(Team& team, i64, i64 n_cells) : cells(team.scratch<NodeCell>()), mask(n_cells - 1) {}
  TEAM_FN NodeCell* insert(i32 node) const { return find(node); }
  TEAM_FN NodeCell* find(i32 node) const { return cells + (node & mask); }
  TEAM_FN void clear(Team&, const i32* nodes, i64 count) const {
    for (i64 i = 0; i < count; ++i) *find(nodes[i]) = {};
  }
  template <class T> TEAM_FN T* after() const { return (T*)(cells + mask + 1); }
};

#endif

// Lets the CPU, where every node has a cell, go on without a branch that it could not predict.
TEAM_FN bool missing(const NodeCell* cell) { return GPU_TEAMS && !cell; }
