// The set of nodes that some walks have reached, which can list itself in node order.
//
// It has a bit for each node, and a summary with a bit for each word of those. So listing a small set reads
// only one word for each 4,096 nodes of the graph.
#pragma once

#include "runtime/team_arrays.cuh"

constexpr i32 kListedAtOnce = 4;  // The CPU writes this many items without a branch, so lists need that much slack.

struct ReachedMemory {
  Scratch<u64> bits;
  Scratch<u64> summary;
  Scratch<i32> words;  // The words of `bits` that are in use.
  Scratch<i32> nodes;  // Two lists, each as long as the graph has nodes, plus the slack.
};

struct NodeSpan {
  i32* nodes;  // Null stands for all the nodes of the graph.
  i32 size;
  TEAM_FN i32 operator[](i32 position) const { return nodes ? nodes[position] : position; }
};

class Reached {
 public:
  TEAM_FN Reached(const Team& team, const ReachedMemory& memory)
      : team_(team), memory_(memory), bits_(memory.bits.of(team)), summary_(memory.summary.of(team)) {}

  TEAM_FN void add(i32 node) const {
    add_without_summary(node);
    atomic_or(summary_ + (node >> 12), 1ull << (node >> 6 & 63));
  }
  TEAM_FN void add_without_summary(i32 node) const { atomic_or(bits_ + (node >> 6), 1ull << (node & 63)); }

  // Whether so many additions will touch most words. If so, the summary is given up, and they need not keep it.
  TEAM_FN bool drops_summary(i64 additions) { return every_word_ |= additions > memory_.bits.length; }

  // Lists the set. The list before this one stays valid.
  TEAM_FN NodeSpan list() {
    team_.sync();
    words_ = {nullptr, i32(memory_.bits.length)};
    if (!every_word_) words_ = list_bits(summary_, {nullptr, i32(memory_.summary.length)}, memory_.words.of(team_));
    const NodeSpan found = list_bits(bits_, words_, memory_.nodes.of(team_) + (n_lists_++ & 1) * half());
    longest_ = found.size;
    return found;
  }

  // Leaves the memory zeroed. The set must have been listed since the last addition. The caller may have
  // extended the last list to `extended` nodes.
  TEAM_FN void clear(i32 extended) const {
    i32 *words = memory_.words.of(team_), *nodes = memory_.nodes.of(team_);
    for (i32 i : team_.each(0, words_.size)) bits_[words_[i]] = 0;
    team_.sync();
    memory_.summary.clear(team_);
    for (i32 i : team_.each(0, words_.size + kListedAtOnce)) words[i] = 0;
    for (i32 i : team_.each(0, greater(longest_, extended) + kListedAtOnce)) nodes[i] = nodes[half() + i] = 0;
  }

 private:
  const Team& team_;
  const ReachedMemory& memory_;
  u64 *bits_, *summary_;
  NodeSpan words_{};
  i32 n_lists_ = 0, longest_ = 0;
  bool every_word_ = false;

  TEAM_FN i64 half() const { return memory_.nodes.length / 2; }

  // Lists the positions of the bits that are set in these words.
  TEAM_FN NodeSpan list_bits(const u64* bits, NodeSpan words, i32* found) const {
    i32 size = 0;
    for (i32 i : team_.rounds(0, words.size)) {
      const i32 word = i < words.size ? words[i] : 0;
      u64 rest = i < words.size ? bits[word] : 0;
      i32 count, *next = found + size + team_.scan(i32(popcount(rest)), count);
      size += count;
      do {
        for (int j = 0; j < kListedAtOnce; ++j, rest &= rest - 1)
          if (rest || !GPU_TEAMS) *next++ = 64 * word + lowest_bit(rest | 1ull << 63);
      } while (rest);
    }
    team_.sync();
    return {found, size};
  }
};
