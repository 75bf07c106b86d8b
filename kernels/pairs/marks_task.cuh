// Adds up one of the sums of common_sums.cuh over the common neighbours of the pairs in `plan`.
//
// The plan is sorted by each pair's end of higher degree, the hub. A team marks the hub's neighbours once, and each
// pair then costs one pass over its shorter row. This pays where both rows are long or many pairs share a hub.
// A task is a fixed stretch of the plan, so a hub with many pairs is divided among several teams.
// A pair's flag says that its hub's row is in `last_rows`.
#pragma once

#include "pairs/common_sums.cuh"
#include "runtime/team_arrays.cuh"
#include "simd/hub_values.cuh"

// A bit per node modulo `size`, a power of two.
struct NodeBits {
  u32* words;
  i64 size;

  TEAM_FN u32& word(i32 node) const { return words[(node & u32(size - 1)) >> 5]; }
  TEAM_FN bool holds(i32 node) const { return word(node) >> (node & 31) & 1; }
  TEAM_FN void add(i32 node) const { atomic_or(&word(node), 1u << (node & 31)); }
  TEAM_FN void clear(Team& team) const {
    for (i64 i : team.each(0, size >> 5)) words[i] = 0;
  }
};

// The neighbours of one hub. A GPU tests the on-chip bits first. It confirms a hit in main memory only if the graph
// has more nodes than there are on-chip bits.
struct HubNeighbors : HubRow {
  NodeBits on_chip, exact;

  TEAM_FN bool confirms() const { return !GPU_TEAMS || on_chip.size < exact.size; }
  TEAM_FN bool holds(i32 node) const {
    return (!GPU_TEAMS || on_chip.holds(node)) && (!confirms() || exact.holds(node));
  }

  TEAM_FN void mark(Team& team) const {
    if (GPU_TEAMS) on_chip.clear(team);
    team.sync();
    for (i64 entry : team.each(row.begin, row.end)) {
      if (GPU_TEAMS) on_chip.add(neighbors[entry]);
      if (confirms()) exact.add(neighbors[entry]);
    }
    team.sync();
  }

  TEAM_FN void unmark(Team& team) const {
    team.sync();
    if (!confirms()) return;
    if (exact.size < 256ll * row.size()) return exact.clear(team);
    // A sorted row has the nodes of a word side by side, and on a GPU only the first may write it.
    for (i64 entry : team.each(row.begin, row.end))
      if (!GPU_TEAMS || entry == row.begin || (neighbors[entry] ^ neighbors[entry - 1]) >> 5)
        exact.word(neighbors[entry]) = 0;
  }
};

// The same with a byte per node, which a CPU sets and tests faster while they all fit its cache.
struct HubNeighborBytes : HubRow {
  bool* marks;  // by node

  TEAM_FN bool holds(i32 node) const { return marks[node]; }
  TEAM_FN void mark(Team&) const { set(true); }
  TEAM_FN void unmark(Team&) const { set(false); }
  TEAM_FN void set(bool value) const {
    UNROLL_4
    for (i64 entry = row.begin; entry < row.end; ++entry) marks[neighbors[entry]] = value;
  }
};

struct MarksTask : CommonArguments {
  const i64* plan;
  i64 n_planned;
  i64 pairs_per_task;
  i64 n_slots;  // A power of two, at least the number of nodes in the largest member.
  OnChip<u32> on_chip_bits;
  Scratch<u32> exact_bits;    // Empty if the on-chip bits are exact, or if bytes are used.
  Scratch<bool> exact_bytes;  // Empty unless bytes are used.
  Scratch<double> hub_values;  // They take the place of the bytes where the sum needs values.

  template <class Sums> TEAM_FN void run_task(Team& team, i64 task) const {
    const i32 last = lesser((task + 1) * pairs_per_task, n_planned);
    for (i32 begin = task * pairs_per_task, end; begin < last; begin = end) {
      const PlannedPair first{plan[begin]};
      end = end_of_hub(begin, last, PlannedPair::pack(first.source() + first.flag(), !first.flag(), 0));
      count_hub<Sums>(team, first, begin, end);
    }
  }

  // Most hubs have few pairs, so a CPU finds their end faster by stepping than by searching.
  TEAM_FN i32 end_of_hub(i32 at, i32 last, i64 next_hub) const {
    if (GPU_TEAMS) return lower_bound(plan, at, last, next_hub);
    while (at < last && plan[at] < next_hub) ++at;
    return at;
  }

  TEAM_FN Row shorter_row(const Sides& rows, i64 at) const {
    return rows.other.row(PlannedPair{plan[at]}.target(a, b));
  }

  template <class Sums> TEAM_FN void count_hub(Team& team, PlannedPair first, i32 begin, i32 end) const {
    const Sides rows = sides<Sums>(first.flag());
    const HubRow hub{rows.hub.neighbors, rows.hub.row(first.source())};
    if (!worth_marking<Sums>(team, rows, hub.row, begin, end)) return count_pairs<Sums>(team, rows, begin, end, hub);
    const auto count_with = [&](const auto& marks) {
      marks.mark(team);
      count_pairs<Sums>(team, rows, begin, end, marks);
      marks.unmark(team);
    };
    // The hub's own graph lies within n_slots of it, on either side.
    const i64 first_node = greater(0ll, first.source() - n_slots);
    if constexpr (!GPU_TEAMS && Sums::kValues) {
      using Values = HubValues<Sums::kKind>;
      if (hub_values.length) {
        auto* by_node = (typename Values::Cell*)hub_values.of(team, 4 * n_slots) - first_node;
        return count_with(Values{rows.hub, hub.row, factors, by_node});
      }
    } else if constexpr (!GPU_TEAMS) {
      if (exact_bytes.length) return count_with(HubNeighborBytes{hub, exact_bytes.of(team, 2 * n_slots) - first_node});
    }
    const NodeBits on_chip{on_chip_bits.of(team), 32 * on_chip_bits.length};
    const NodeBits exact{exact_bits.of(team, on_chip.size < n_slots ? n_slots / 32 : 0), n_slots};
    count_with(HubNeighbors{hub, on_chip, exact});
  }

  // A search costs about as much as marking eight entries.
  template <class Sums> TEAM_FN bool worth_marking(Team& team, const Sides& rows, Row hub, i32 begin, i32 end) const {
    i64 searches = 0;
    for (i64 at : team.each(begin, end)) {
      const Row row = shorter_row(rows, at);
      prefetch(rows.other.neighbors + row.begin);
      if (Sums::kValues) prefetch(rows.other.values + row.begin), prefetch(rows.other.values + row.begin + 8);
      searches += row.size();
    }
    return 8 * team.sum(searches) > hub.size();
  }

  template <class Sums, class Hub>
  TEAM_FN void count_pairs(Team& team, const Sides& rows, i32 begin, i32 end, const Hub& hub) const {
    share_out(team, begin, end, [&](i64 at) { return shorter_row(rows, at).size(); }, [&](const auto& lanes, i64 at) {
      const Row row = shorter_row(rows, at);
      Sums sums = sum_row<Sums>(lanes, rows, row, hub);
      sums.write(lanes, PlannedPair{plan[at]}.pair(), *this);
    });
  }

  template <class Sums, class Lanes, class Hub>
  TEAM_FN Sums sum_row(const Lanes& lanes, const Sides& rows, Row row, const Hub& hub) const {
    return sum_over<Sums>(lanes, row.begin, row.end, [&](i64 entry) { return term<Sums>(rows, hub, entry); });
  }

  template <class Sums, class Lanes, int kCombine>
  TEAM_FN Sums sum_row(const Lanes&, const Sides& rows, Row row, const HubValues<kCombine>& hub) const {
    return {hub.sum_with(rows.other, row)};
  }
};
