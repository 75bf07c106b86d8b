// The hash table of nodes, which gives each node of a small set a slot. The caller keeps its values by slot.
//
// A GPU runs thousands of teams, so a team cannot have an array over all nodes, as a CPU thread can. The
// table uses linear probing. Its keys start zeroed, and the caller must leave at least one slot empty.
// Lanes may insert at the same time, even the same node. They must sync before they look nodes up.
//
// Choose the type by what the kernel knows:
//   NodeHash<>{keys, capacity}          always hashed, and tells whether an inserted node is new
//   NodeSlots{{keys, capacity}, first}  hashed, or with a capacity of 0 (and on the CPU) indexed by node id
//   NodeTable, in node_table.cuh        holds two numbers per node, and is fast when most look-ups miss
#pragma once

#include "runtime/team.cuh"

// Fibonacci hashing. Only the high bits are well mixed, so reduce the result with hash_below.
TEAM_FN u32 hash_of(i32 node) { return u32(node) * 0x9E3779B9u; }
TEAM_FN u32 hash_below(u32 hash, u32 limit) { return u64(hash) * limit >> 32; }

struct InsertedNode {
  u32 slot;
  bool is_new;  // True for exactly one of the calls that insert a node.
};

// Keys lie kKeyStride words apart, so that a slot's values can share its key's cache line.
// A capacity that is a power of two saves an instruction per probe.
template <int kKeyStride = 1, bool kPowerOfTwo = true> struct NodeHash {
  i32* keys;  // A node's id plus one, or 0 in an empty slot.
  i32 capacity;

  TEAM_FN i32& key_at(u32 slot) const { return keys[u64(slot) * kKeyStride]; }
  TEAM_FN i32 node_at(u32 slot) const { return key_at(slot) - 1; }
  TEAM_FN u32 first_slot(i32 node) const { return hash_below(hash_of(node), capacity); }
  TEAM_FN u32 next_slot(u32 slot) const {
    if (kPowerOfTwo) return (slot + 1) & (capacity - 1);
    return slot + 1 == u32(capacity) ? 0 : slot + 1;
  }

  TEAM_FN InsertedNode insert(i32 node) const {
    for (u32 slot = first_slot(node);; slot = next_slot(slot)) {
      const i32 key = atomic_cas(&key_at(slot), 0, node + 1);
      if (key == 0 || key == node + 1) return {slot, key == 0};
    }
  }

  // Returns the node's slot, or an empty slot if the node was never inserted.
  TEAM_FN u32 find(i32 node) const {
    u32 slot = first_slot(node);
    while (key_at(slot) != 0 && key_at(slot) != node + 1) slot = next_slot(slot);
    return slot;
  }

  // Emptying a slot breaks the probe sequences that pass it, so empty all used slots before the next look-up.
  TEAM_FN void empty_slot(u32 slot) const { key_at(slot) = 0; }
};

struct NodeSlots {
  NodeHash<> hash;
  i32 first;  // The node of slot 0, where slots are not hashed.

  TEAM_FN bool hashed() const { return GPU_TEAMS && hash.capacity; }
  TEAM_FN i64 insert(i32 node) const { return hashed() ? hash.insert(node).slot : i64(node) - first; }
  TEAM_FN i64 find(i32 node) const { return hashed() ? hash.find(node) : i64(node) - first; }
  TEAM_FN i32 node_at(u32 slot) const { return hashed() ? hash.node_at(slot) : first + slot; }
};
