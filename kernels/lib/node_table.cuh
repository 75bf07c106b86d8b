// A team's table of two numbers, a tag and a count, for each node of a small set. Both are 0 for other nodes.
//
// On the CPU it is an array in scratch, as long as the largest graph of the batch. Thousands of those do not
// fit a GPU, so there it is a NodeHash behind an on-chip Bloom filter, which answers most misses.
// A kernel declares the fields `Scratch<u64> table_memory` and `OnChip<u32> table_filter`, whose lengths
// gpulink/counts/node_table.py gives.
//
//   NodeTable(team, max_nodes, table_memory, table_filter)   makes an empty table.
//   insert(node)     returns the node's cell. Lanes may insert at the same time, and must sync before a look-up.
//   find(node)       returns the node's cell. For an absent node it is null, or a blank cell that must stay blank.
//   read(node)       returns a copy of the node's cell, or a blank one.
//   mark(node)       adds the node to a subset that each_cell can look up faster.
//   each_cell(group, nodes, begin, end, only_marked, visit)
//                    calls visit(cell) for each cell that find gives for those nodes. With only_marked, it may
//                    skip the unmarked nodes.
//   each_nonzero(group, nodes, begin, end, field, visit)
//                    calls visit(field(cell)) for those of the nodes where that number is not 0.
//   clear(team, count, node_at)   zeroes the scratch again, once it has been called for every inserted node.
#pragma once

#include "lib/node_hash.cuh"
#include "runtime/team_arrays.cuh"

#if GPU_TEAMS

struct alignas(16) NodeCell {
  i32 key;  // Belongs to the NodeHash.
  u32 tag, count;
};

class NodeTable {
 public:
  TEAM_FN NodeTable(Team& team, i64 max_nodes, const Scratch<u64>& memory, const OnChip<u32>& filter)
      : filter_(filter.of(team, filter.length)), filter_words_(lesser<i64>(2 * max_nodes + 1, filter.length)) {
    const i64 n_cells = kCellsPerNode * max_nodes + 1;
    hash_ = {(i32*)memory.of(team, n_cells * sizeof(NodeCell) / sizeof(u64)), i32(n_cells)};
    for (i32 word : team.each(0, filter_words_)) filter_[word] = 0;
    team.sync();
  }

  TEAM_FN NodeCell* insert(i32 node) const {
    add_to_filter(node);
    return cell_at(hash_.insert(node).slot);
  }
  TEAM_FN void mark(i32 node) const { add_to_filter(~node); }
  TEAM_FN NodeCell* find(i32 node) const { return find_from(node, first_key(node, false)); }
  TEAM_FN NodeCell read(i32 node) const {
    const NodeCell* cell = find(node);
    return cell ? *cell : NodeCell{};
  }

  // Each lane keeps several loads in flight, because this loop waits on memory and not on arithmetic.
  template <class Visit>
  TEAM_FN void each_cell(const Group& group, const i32* nodes, i32 begin, i32 end, bool only_marked,
                         Visit visit) const {
    constexpr int kAtOnce = 3;
    for (i32 first = begin + group.lane(); first < end; first += kAtOnce * group.size()) {
      i32 node[kAtOnce], key[kAtOnce];
      for (int i = 0; i < kAtOnce; ++i) node[i] = first + i * group.size() < end ? nodes[first + i * group.size()] : -1;
      for (int i = 0; i < kAtOnce; ++i) key[i] = node[i] < 0 ? 0 : first_key(node[i], only_marked);
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i)
        if (NodeCell* cell = find_from(node[i], key[i])) visit(*cell);
    }
  }

  template <class Field, class Visit>
  TEAM_FN void each_nonzero(const Group& group, const i32* nodes, i32 begin, i32 end, Field field, Visit visit) const {
    each_cell(group, nodes, begin, end, false, [&](NodeCell cell) {
      if (field(cell)) visit(field(cell));
    });
  }

  template <class NodeAt> TEAM_FN void clear(Team& team, i64, NodeAt) const {
    for (i32 slot : team.each(0, hash_.capacity)) *cell_at(slot) = {};
  }

 private:
  // The table is kept sparse, because a warp waits for the longest probe sequence of its lanes.
  static constexpr int kCellsPerNode = 3;
  NodeHash<sizeof(NodeCell) / sizeof(i32), false> hash_;
  u32* filter_;
  i32 filter_words_;

  TEAM_FN NodeCell* cell_at(i64 slot) const { return (NodeCell*)hash_.keys + slot; }

  // An item of the filter is a node, or the complement of a marked node. It sets two bits of one word.
  TEAM_FN u32* filter_word(u32 hash) const { return filter_ + hash_below(hash, filter_words_); }
  TEAM_FN static u32 filter_bits(u32 hash) { return 1u << (hash >> 8 & 31) | 1u << (hash >> 13 & 31); }
  TEAM_FN void add_to_filter(i32 item) const { atomic_or(filter_word(hash_of(item)), filter_bits(hash_of(item))); }

  // A look-up has two steps, so that each_cell can overlap the first step of several. This one returns the
  // key in the node's first slot, or 0 if the filter rules the node out.
  TEAM_FN i32 first_key(i32 node, bool only_marked) const {
    const u32 hash = hash_of(only_marked ? ~node : node);
    return filter_bits(hash) & ~*filter_word(hash) ? 0 : hash_.key_at(hash_.first_slot(node));
  }
  TEAM_FN NodeCell* find_from(i32 node, i32 key) const {
    for (u32 slot = hash_.first_slot(node); key; key = hash_.key_at(slot)) {
      if (key == node + 1) return cell_at(slot);
      slot = hash_.next_slot(slot);
    }
    return nullptr;
  }
};

#else

struct NodeCell {
  u32 tag, count;
};

class NodeTable {
 public:
  TEAM_FN NodeTable(Team& team, i64, const Scratch<u64>& memory, const OnChip<u32>&)
      : cells_((NodeCell*)memory.of(team)), mask_(memory.length - 1) {}

  TEAM_FN NodeCell* insert(i32 node) const { return find(node); }
  TEAM_FN void mark(i32) const {}
  TEAM_FN NodeCell* find(i32 node) const { return cells_ + (node & mask_); }
  TEAM_FN NodeCell read(i32 node) const { return *find(node); }

  template <class Visit>
  TEAM_FN void each_cell(const Group&, const i32* nodes, i32 begin, i32 end, bool, Visit visit) const {
    for (i64 i = begin; i < end; ++i) visit(*find(nodes[i]));
  }

  // Lists the hits before it visits them, because a branch on each node would often be mispredicted.
  template <class Field, class Visit>
  TEAM_FN void each_nonzero(const Group&, const i32* nodes, i32 begin, i32 end, Field field, Visit visit) const {
    constexpr i32 kAtOnce = 256;
    for (u32 found[kAtOnce]; begin < end; begin += kAtOnce) {
      i64 n_found = 0;
      for (i64 i = begin, stop = lesser(begin + kAtOnce, end); i < stop; ++i) {
        found[n_found] = field(read(nodes[i]));
        n_found += found[n_found] != 0;
      }
      for (i64 i = 0; i < n_found; ++i) visit(found[i]);
    }
  }

  template <class NodeAt> TEAM_FN void clear(Team&, i64 count, NodeAt node_at) const {
    for (i64 i = 0; i < count; ++i) *find(node_at(i)) = {};
  }

 private:
  NodeCell* cells_;
  u32 mask_;  // The length is a power of two. A graph's node ids are consecutive, so their low bits differ.
};

#endif

TEAM_FN u32 tag_of(NodeCell cell) { return cell.tag; }
