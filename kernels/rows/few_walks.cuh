// The row of a source that has only a few walks, as in a road network. One lane follows each walk by itself and adds
// it to a small hash table. row_walk.cuh would spend such a source's time on keeping its nodes in order.
#pragma once

#include "lib/node_hash.cuh"
#include "rows/walk_sum.cuh"
#include "runtime/team_arrays.cuh"

constexpr i32 kFewSlots = 1024;  // FEW_SLOTS in gpulink/topk/rows.py, which keeps the table at most a quarter full.

struct FewMemory {
  Scratch<i32> keys;  // Those of a NodeHash.
  Scratch<double> sums;
  Scratch<i32> used;
};

class FewWalks {
 public:
  TEAM_FN FewWalks(const Team& team, const Rows& graph, const WalkSum& sum, const FewMemory& memory, i32 source)
      : graph_(graph), sum_(sum), source_(source), keys_(memory.keys.of(team, kFewSlots)),
        used_(memory.used.of(team)), sums_(memory.sums.of(team)) {}

  // Calls visit(node, score, enters) for the nodes reached, where `enters` says that the node is a target that reaches
  // the threshold. It leaves the memory zeroed.
  template <class Visit> TEAM_FN void each_target(const TargetFilter& filter, double threshold, Visit visit) {
    first_target_ = filter.each_pair_once && !filter.roles ? source_ : 0;
    sum_at(source_) = kUnlisted;
    follow<1>(source_, -1, 1);
    if (const i32* start = filter.excluded.start) {
      for (i32 entry = start[source_]; entry < start[source_ + 1]; ++entry) {
        const u32 slot = slot_of(filter.excluded.neighbors[entry]);
        sums_[slot] = keys_[slot] ? kUnlisted : 0;
      }
    }
    for (i32 i = 0; i < n_used_; ++i) {
      const i32 slot = used_[i], node = keys_[slot] - 1;
      const double score = sum_.with_ends(sums_[slot], sum_.factors[source_], node);
      keys_[slot] = used_[i] = 0, sums_[slot] = 0;
      bool enters = (score >= threshold) & (node >= first_target_);
      if (filter.roles) enters &= filter.roles_allow(source_, node);
      visit(node, score, enters);
    }
    used_[n_used_] = 0;
  }

 private:
  const Rows graph_;
  const WalkSum& sum_;
  const i32 source_;
  i32 *keys_, *used_;
  double* sums_;
  i32 n_used_ = 0, first_target_ = 0;

  // Returns the slot that holds the node, or else the free one that it would take.
  TEAM_FN u32 slot_of(i32 node) const {
    const NodeHash<> hash{keys_, kFewSlots};
    u32 slot = hash.first_slot(node);
    // The least of these two is 0 if the slot is free or holds the node. One test of it is easy to predict.
    while (lesser<u32>(keys_[slot], keys_[slot] ^ (node + 1))) slot = hash.next_slot(slot);
    return slot;
  }

  TEAM_FN double& sum_at(i32 node) {
    const u32 slot = slot_of(node);
    used_[n_used_] = slot;
    n_used_ += keys_[slot] == 0;
    keys_[slot] = node + 1;
    return sums_[slot];
  }

  // Takes the kLink-th link of the walks that have come to `node` from `before`. Between unlinked nodes, a walk of
  // up to 4 links is simple unless it turns straight back.
  template <int kLink> TEAM_FN void follow(i32 node, i32 before, double product) {
    const double term = kLink == 1 ? kUnlisted : sum_.weights[greater(kLink - 2, 0)] * product;
    const Row row = graph_.row(node);
    if (kLink == sum_.longest && graph_.neighbors[row.end - 1] < first_target_) return;
    for (i32 entry = row.begin; entry < row.end; ++entry) {
      const i32 next = graph_.neighbors[entry];
      if (kLink > 1 && sum_.factors_around && next == before) continue;
      if (kLink == 1) {
        sum_at(next) = kUnlisted;
      } else if (term != 0) {
        double& sum = sum_at(next);
        sum = !sum_.shortest_only ? sum + term : sum < 0 ? sum : greater(sum, term);
      }
      if constexpr (kLink < 4)
        if (kLink < sum_.longest && sum_.factors[next] > 0) follow<kLink + 1>(next, node, product * sum_.factors[next]);
    }
  }
};
