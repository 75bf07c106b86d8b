// Counts the common neighbours of the pairs in `plan`, and sums up to two node factors over them.
//
// The plan is sorted by each pair's end of higher degree, the hub. A team marks the hub's neighbours once, and each
// pair then costs one pass over its shorter row. This pays where both rows are long or many pairs share a hub.
// A task is a fixed stretch of the plan, so a hub with many pairs is divided among several teams.
#define SHORT_OF_REGISTERS
#include "pairs/common_sums.cuh"
#include "runtime/team_arrays.cuh"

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
struct HubNeighbors {
  NodeBits on_chip, exact;
  const i32* neighbors;
  Row row;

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
struct HubNeighborBytes {
  bool* marks;  // by node
  const i32* neighbors;
  Row row;

  TEAM_FN bool holds(i32 node) const { return marks[node]; }
  TEAM_FN void mark(Team&) const { set(true); }
  TEAM_FN void unmark(Team&) const { set(false); }
  TEAM_FN void set(bool value) const {
    UNROLL_4
    for (i64 entry = row.begin; entry < row.end; ++entry) marks[neighbors[entry]] = value;
  }
};

struct CommonByMarks : CommonArguments {
  const i64* plan;
  i64 n_planned;
  i64 pairs_per_task;
  i64 n_slots;  // A power of two, at least the number of nodes in the largest member.
  OnChip<u32> on_chip_bits;
  Scratch<u32> exact_bits;    // Empty if the on-chip bits are exact, or if bytes are used.
  Scratch<bool> exact_bytes;  // Empty unless bytes are used.

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 last = lesser((task + 1) * pairs_per_task, n_planned);
    for (i32 begin = task * pairs_per_task, end; begin < last; begin = end) {
      const i32 hub = PlannedPair{plan[begin]}.source();
      end = end_of_hub(begin, last, PlannedPair::pack(hub + 1, false, 0));
      with_variant<3>(variant, [&](auto n_factors) { count_hub<decltype(n_factors)::value>(team, hub, begin, end); });
    }
  }

  // Most hubs have few pairs, so a CPU finds their end faster by stepping than by searching.
  TEAM_FN i32 end_of_hub(i32 at, i32 last, i64 next_hub) const {
    if (GPU_TEAMS) return lower_bound(plan, at, last, next_hub);
    while (at < last && plan[at] < next_hub) ++at;
    return at;
  }

  TEAM_FN Row shorter_row(i64 at) const { return graph.row(PlannedPair{plan[at]}.target(a, b)); }

  template <int kFactors> TEAM_FN void count_hub(Team& team, i32 hub, i32 begin, i32 end) const {
    const Row row = graph.row(hub);
    if (!worth_marking(team, row, begin, end))
      return count_pairs<kFactors>(team, begin, end, [&](i32 node) { return row_holds(graph.neighbors, row, node); });
    const auto count_with = [&](const auto& marks) {
      marks.mark(team);
      count_pairs<kFactors>(team, begin, end, [&](i32 node) { return marks.holds(node); });
      marks.unmark(team);
    };
    // The hub's own graph lies within n_slots of it, on either side.
    if (!GPU_TEAMS && exact_bytes.length) {
      bool* by_node = exact_bytes.of(team, 2 * n_slots) - greater(0ll, hub - n_slots);
      return count_with(HubNeighborBytes{by_node, graph.neighbors, row});
    }
    const NodeBits on_chip{on_chip_bits.of(team), 32 * on_chip_bits.length};
    const NodeBits exact{exact_bits.of(team, on_chip.size < n_slots ? n_slots / 32 : 0), n_slots};
    count_with(HubNeighbors{on_chip, exact, graph.neighbors, row});
  }

  // A search costs about as much as marking eight entries.
  TEAM_FN bool worth_marking(Team& team, Row hub, i32 begin, i32 end) const {
    i64 searches = 0;
    for (i64 at : team.each(begin, end)) {
      const Row row = shorter_row(at);
      prefetch(graph.neighbors + row.begin);
      searches += row.size();
    }
    return 8 * team.sum(searches) > hub.size();
  }

  template <int kFactors, class Holds> TEAM_FN void count_pairs(Team& team, i32 begin, i32 end, Holds holds) const {
    using Sums = CommonSums<kFactors>;
    share_out(team, begin, end, [&](i64 at) { return shorter_row(at).size(); }, [&](const auto& lanes, i64 at) {
      const Row row = shorter_row(at);
      Sums sums = sum_over<Sums>(lanes, row.begin, row.end, [&](i64 entry) {
        return Sums::of(holds(graph.neighbors[entry]), graph.neighbors[entry], factors);
      });
      sums.write(lanes, PlannedPair{plan[at]}.pair(), *this);
    });
  }
};
KERNEL(CommonByMarks)
