// A team's table of two numbers for each node of a small set. Both are 0 for every other node.
//
// On the CPU it is an array in scratch, as long as the largest graph of the batch. Thousands of those
// do not fit a GPU, where it is a hash table behind an on-chip filter that answers most misses.
// gpulink/counts/node_table.py sizes both.
//
//   NodeTable(team, most, cells)   an empty table for up to `most` nodes, in the first `cells` cells of scratch
//   insert(node)                   its cell; lanes may insert one node at once. Sync before any look-up
//   find(node)                     its cell. For a node not in the table: null, or a blank cell to be left blank
//   read(node)                     a copy of its cell, or a blank one
//   star(node)                     picks it out for each_cell
//   each_cell(group, nodes, begin, end, starred, visit)   visit(cell) for each cell that find() gives for those
//                                  nodes. With `starred` it may pass over those that are not
//   each_in(group, nodes, begin, end, number, visit)   visit(n) for those of them where n = number(cell) is not 0
//   clear(team, count, node_at)    zeroes the scratch again, once called for all that were inserted
//   after<T>()                     the scratch beyond the table
#pragma once

#include "runtime/team.cuh"

#if GPU_TEAMS

struct alignas(16) NodeCell {
  i32 key;  // the node plus one
  u32 tag, count;
};

struct NodeTable {
  static constexpr int kCellsPerNode = 3, kFilterWordsPerLane = 16;
  NodeCell* cells;
  NodeCell* end;
  u32* filter;
  u32 capacity, filter_words;

  TEAM_FN NodeTable(Team& team, i64 most, i64 n_cells)
      : cells(team.scratch<NodeCell>()), end(cells + n_cells), filter(team.shared<u32>()),
        capacity(kCellsPerNode * most + 1), filter_words(lesser<i64>(2 * most + 1, kFilterWordsPerLane * team.size())) {
    for (i64 word : team.each(0, filter_words)) filter[word] = 0;
    team.sync();
  }
  TEAM_FN static u32 hash(i32 node) { return u32(node) * 2654435769u; }
  TEAM_FN static u32 below(u32 hashed, u32 limit) { return u64(hashed) * limit >> 32; }
  TEAM_FN static u32 filter_bits(u32 hashed) { return 1u << (hashed >> 8 & 31) | 1u << (hashed >> 13 & 31); }
  TEAM_FN u32 next(u32 at) const { return at + 1 == capacity ? 0 : at + 1; }

  TEAM_FN void add_to_filter(i32 key) const { atomic_or(filter + below(hash(key), filter_words), filter_bits(hash(key))); }
  TEAM_FN void star(i32 node) const { add_to_filter(~node); }
  TEAM_FN NodeCell* insert(i32 node) const {
    add_to_filter(node);
    for (u32 at = below(hash(node), capacity);; at = next(at)) {
      const i32 key = atomic_cas(&cells[at].key, 0, node + 1);
      if (key == 0 || key == node + 1) return cells + at;
    }
  }
  // The key at the node's first place in the table, or 0 if the filter rules the node out.
  TEAM_FN i32 first_key(i32 node, bool starred) const {
    const u32 hashed = hash(starred ? ~node : node);
    return filter_bits(hashed) & ~filter[below(hashed, filter_words)] ? 0 : cells[below(hash(node), capacity)].key;
  }
  TEAM_FN NodeCell* find(i32 node, i32 key) const {
    for (u32 at = below(hash(node), capacity); key; key = cells[at = next(at)].key)
      if (key == node + 1) return cells + at;
    return nullptr;
  }
  TEAM_FN NodeCell* find(i32 node) const { return find(node, first_key(node, false)); }
  // Each lane keeps several loads in flight: these loops wait on memory, not on arithmetic.
  template <class Visit>
  TEAM_FN void each_cell(const Group& group, const i32* nodes, i32 begin, i32 end, bool starred, Visit visit) const {
    constexpr int kAtOnce = 3;
    for (i32 first = begin + group.lane(); first < end; first += kAtOnce * group.size()) {
      i32 node[kAtOnce], key[kAtOnce];
      for (int i = 0; i < kAtOnce; ++i) node[i] = first + i * group.size() < end ? nodes[first + i * group.size()] : -1;
      for (int i = 0; i < kAtOnce; ++i) key[i] = node[i] < 0 ? 0 : first_key(node[i], starred);
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i)
        if (NodeCell* cell = find(node[i], key[i])) visit(*cell);
    }
  }
  TEAM_FN NodeCell read(i32 node) const {
    const NodeCell* cell = find(node);
    return cell ? *cell : NodeCell{};
  }
  template <class Number, class Visit>
  TEAM_FN void each_in(const Group& group, const i32* nodes, i32 begin, i32 end, Number number, Visit visit) const {
    each_cell(group, nodes, begin, end, false, [&](NodeCell cell) {
      if (number(cell)) visit(number(cell));
    });
  }
  template <class NodeAt> TEAM_FN void clear(Team& team, i64, NodeAt) const {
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
  TEAM_FN NodeCell read(i32 node) const { return *find(node); }
  TEAM_FN void star(i32) const {}
  template <class Visit>
  TEAM_FN void each_cell(const Group&, const i32* nodes, i32 begin, i32 end, bool, Visit visit) const {
    for (i64 i = begin; i < end; ++i) visit(*find(nodes[i]));
  }
  // Lists the hits first: no predictor could guess a branch on each node.
  template <class Number, class Visit>
  TEAM_FN void each_in(const Group&, const i32* nodes, i32 begin, i32 end, Number number, Visit visit) const {
    constexpr i32 kAtOnce = 256;
    for (u32 found[kAtOnce]; begin < end; begin += kAtOnce) {
      i64 n_found = 0;
      for (i64 i = begin, stop = lesser(begin + kAtOnce, end); i < stop; ++i) {
        found[n_found] = number(read(nodes[i]));
        n_found += found[n_found] != 0;
      }
      for (i64 i = 0; i < n_found; ++i) visit(found[i]);
    }
  }
  template <class NodeAt> TEAM_FN void clear(Team&, i64 count, NodeAt node_at) const {
    for (i64 i = 0; i < count; ++i) *find(node_at(i)) = {};
  }
  template <class T> TEAM_FN T* after() const { return (T*)(cells + mask + 1); }
};

#endif

TEAM_FN u32 tag_of(NodeCell cell) { return cell.tag; }
