// One task of walks_by_tally.cu, which describes the method.
#pragma once

#include "simd/flat_rows.cuh"
#include "simd/packed_rows.cuh"
#include "pairs/source_task.cuh"

// A look-up in the hubs' table misses the cache, so it costs as much as reading this many entries of a row.
constexpr i64 kEntriesPerLookUp = 4;
// On the CPU, converting all cells to floating point pays if each is then read more than this many times.
constexpr i64 kReadsToSettle = 2;
constexpr i32 kMostFlatMiddles = 128;  // Their walks are kept on the stack.

// The walks of two and of three links from a to a listed v.
template <bool kFactors> struct Reached { Walked<kFactors> in_two, in_three; };
using ReachedWithFactors = Reached<true>;  // Both kinds have this size.
static_assert(sizeof(ReachedWithFactors) == 32);
static_assert(sizeof(Row) == 8);

template <class Cell, bool kOnChip, class Kernel> struct TallyTask : SourceTask<Cell::kFactors, Kernel> {
  static constexpr bool kFactors = Cell::kFactors;
  using Source = SourceTask<kFactors, Kernel>;
  using Sum = Walked<kFactors>;
  using Source::args, Source::team, Source::a, Source::excluded, Source::row, Source::listed, Source::n_listed;
  using Source::member, Source::row_of, Source::factor;

  struct ByLength {
    Sum two, three, four;
    TEAM_FN void operator+=(const ByLength& other) { two += other.two, three += other.three, four += other.four; }
  };

  Reached<kFactors>* reached;
  Row* slices;      // The entries to tally from each u's row, followed by those to sum from each v's row.
  i32* near_hubs;   // The neighbours u that are looked up in the hubs' table.
  i32 n_middles = 0, n_near_hubs = 0;
  i32* middles;     // The neighbours u whose rows are tallied.
  Cell* tally;
  NodeSlots ends;
  i32 n_cells;

  TEAM_FN TallyTask(const Kernel& args, Team& team, i64 task) : Source(args, team, task) {
    const i64 slots = args.tally_slots ? args.tally_slots[task] : args.n_slots;
    reached = (Reached<kFactors>*)args.reached.of(team, n_listed);
    slices = args.slices.of(team, row.size() + n_listed);
    near_hubs = args.near_hubs.of(team, row.size());
    middles = args.middles.of(team, row.size());
    n_cells = lesser(slots, 1ll << 30);  // If the cells are not hashed, run() sets this again.
    const int spare = sizeof(Cell) == 2 ? 32 : 0;  // The words of packed rows may overhang a member.
    Carver cells = kOnChip ? args.window_cells.leading_carver(team) : args.cells.carver(team);
    tally = cells.take<Cell>(kOnChip ? args.window : slots + 2 * spare) + spare;
    const i32 n_hashed = !kOnChip && slots < args.n_slots ? n_cells : 0;
    ends = {{args.cell_keys.of(team, n_hashed), n_hashed}, 0};
  }

  TEAM_FN void run() {
    const i64 to_tally = n_listed ? divide_middles() : 0;  // No walk reaches an end without neighbours.
    const i64 to_sum = args.length == 4 ? look_up_hubs() : 0;
    const i32 stop = args.node_start[member + 1];
    const bool flat = FlatRows::pays(n_middles, to_tally) &&
                      (kFactors ? n_middles <= kMostFlatMiddles && to_sum <= kReadsToSettle * (stop - this->slots.first)
                                : FlatRows::pays(n_listed, to_sum));
    if (flat) kFactors ? sum_short_rows() : count_short_rows();
    for (i32 first = this->slots.first, last; first < stop && !flat; first = last) {
      last = kOnChip ? first + lesser<i32>(args.window, stop - first) : stop;
      ends.first = first;
      if (!ends.hashed()) n_cells = last - first;
      if (kOnChip) open_window(first == this->slots.first, last);
      tally_ends();
      read_listed_ends(first, last);
      if (args.length == 3) {
        team.sync();
        if (!kOnChip) clear_tally(to_tally);
      } else if (GPU_TEAMS || !kFactors || to_sum > kReadsToSettle * n_cells) {
        settle();  // Each cell will be read several times. A GPU's tables are sized so that this holds.
        sum_rows([&](i32 w) { return tally[ends.find(w)].settled(); });
        if (!kOnChip) clear_tally(kFactors ? n_cells : to_tally);
      } else {
        sum_rows([&](i32 w) { return tally[ends.find(w)].read().through(factor(w)); });
        clear_tally(to_tally);
      }
    }
    for (i64 i : team.each(0, n_middles + n_listed)) slices[i] = Row(0, 0);
    for (i64 i : team.each(0, n_middles)) middles[i] = 0;
    gather();
    for (i64 i : team.each(0, n_listed)) reached[i] = {};
    for (i64 i : team.each(0, n_near_hubs)) near_hubs[i] = 0;
    Source::clear();
  }

  // Does the loop of run() for plain counts over short rows. A row's sum is then a difference of two running sums.
  TEAM_FN void count_short_rows() {
    if constexpr (!kFactors && !GPU_TEAMS) {
      FlatRows tallied, summed;
      Cell* by_node = tally - this->slots.first;
      tallied.copy(args.graph.neighbors, slices, n_middles);
      summed.copy(args.graph.neighbors, slices + n_middles, args.length == 4 ? n_listed : 0);
      UNROLL_4
      for (i64 i = 0; i < tallied.size; ++i) ++by_node[tallied.entries[i]].count;
      i64 before[FlatRows::kMost + 1], sum = before[0] = 0;
      UNROLL_4
      for (i64 i = 0; i < summed.size; ++i) before[i + 1] = sum += by_node[summed.entries[i]].count;
      for (i64 i = 0, at = 0; i < n_listed; ++i) {
        const i64 from = at;
        at += slices[n_middles + i].size();
        reached[i].in_two = by_node[listed[i]].read();
        reached[i].in_three.count += before[at] - before[from];
      }
      UNROLL_4
      for (i64 i = 0; i < tallied.size; ++i) by_node[tallied.entries[i]] = {};
    }
  }

  // Does the loop of run() for sums of factors, where the rows to tally are short and the cells are not settled.
  TEAM_FN void sum_short_rows() {
    if constexpr (kFactors && !GPU_TEAMS) {
      FlatRows tallied;
      Cell walk_through[kMostFlatMiddles];
      Cell* by_node = tally - this->slots.first;
      tallied.copy<true>(args.graph.neighbors, slices, n_middles);
      for (i64 i = 0; i < n_middles; ++i) walk_through[i] = Cell::one_walk(factor(middles[i]));
      for (i64 i = 0; i < tallied.size; ++i)
        by_node[tallied.entries[i]].template add<false>(walk_through[tallied.owners[i]]);
      for (i64 i = 0; i < n_listed; ++i) reached[i].in_two = by_node[listed[i]].read();
      if (args.length == 4) sum_rows([&](i32 w) { return by_node[w].read().through(factor(w)); });
      for (i64 i = 0; i < tallied.size; ++i) by_node[tallied.entries[i]] = {};
    }
  }

  // The table includes a linked pair's own link, so a task that excludes that link cannot use it.
  TEAM_FN bool worth_looking_up(i32 node, i64 look_ups) const {
    return args.hub_table && row_of(node).size() > kEntriesPerLookUp * look_ups && excluded < 0 &&
           args.hub_number[node] >= 0;
  }

  TEAM_FN Sum two_steps(i32 hub, i32 node) const {
    const Cell* table = (const Cell*)args.hub_table;
    return table[args.hub_number[hub] * args.hub_row_length + (node - this->slots.first)].read();
  }

  // Returns the walks a-u-w-node whose u is looked up.
  template <class Lanes> TEAM_FN Sum by_near_hubs(const Lanes& lanes, i32 node) const {
    const auto from_hub = [&](i64 i) { return two_steps(near_hubs[i], node).through(factor(near_hubs[i])); };
    return sum_over<Sum>(lanes, 0, n_near_hubs, from_hub);
  }

  // Divides a's neighbours between `middles` and `near_hubs`. Returns this lane's number of entries to tally.
  TEAM_FN i64 divide_middles() {
    const i64 look_ups = this->end - this->begin + (args.length == 4 ? n_listed : 0);
    i64 entries = 0;
    for (i64 entry : team.rounds(row.begin, row.end)) {
      const i32 u = entry < row.end ? args.graph.neighbors[entry] : excluded;
      const bool hub = u != excluded && worth_looking_up(u, look_ups), middle = u != excluded && !hub;
      i32 found;
      const i32 before = team.scan(middle + (hub << 16), found);
      if (hub) near_hubs[n_near_hubs + (before >> 16)] = u;
      if (middle) {
        middles[n_middles + (before & 0xffff)] = u;
        slices[n_middles + (before & 0xffff)] = row_of(u);
        entries += row_of(u).size();
        prefetch(args.graph.neighbors + args.graph.start[u]);
      }
      n_near_hubs += found >> 16, n_middles += found & 0xffff;
    }
    team.sync();
    return entries;
  }

  // Sets each listed v's walks to those through hubs. Returns this lane's number of entries still to be summed.
  TEAM_FN i64 look_up_hubs() {
    i64 entries = 0;
    for (i64 i : team.each(0, n_listed)) {
      const Row own = worth_looking_up(listed[i], row.size()) ? Row(0, 0) : row_of(listed[i]);
      slices[n_middles + i] = own;
      entries += own.size();
    }
    team.sync();
    if (!args.hub_table) return entries;
    const auto is_hub = [&](i64 i) { return slices[n_middles + i].size() == 0; };
    const auto look_ups = [&](i64 i) { return is_hub(i) ? row.size() : n_near_hubs; };
    share_out(team, 0, n_listed, look_ups, [&](const auto& lanes, i64 i) {
      const auto from_middle = [&](i64 entry) {
        const i32 u = args.graph.neighbors[entry];
        return two_steps(listed[i], u).through(factor(u));
      };
      Sum walks = is_hub(i) ? sum_over<Sum>(lanes, row.begin, row.end, from_middle) : by_near_hubs(lanes, listed[i]);
      walks = walks.total(lanes);
      if (lanes.leads()) reached[i].in_three = walks;
    });
    team.sync();
    return entries;
  }

  // Moves every slice on to its row's entries below `last`, and empties the tally. Unused slices stay empty.
  TEAM_FN void open_window(bool is_first, i32 last) {
    for (i64 i : team.each(0, n_middles + (args.length == 4 ? n_listed : 0))) {
      if (i >= n_middles && worth_looking_up(listed[i - n_middles], row.size())) continue;
      const i32 from = is_first ? slices[i].begin : slices[i].end;
      const i32 row_end = row_of(i < n_middles ? middles[i] : listed[i - n_middles]).end;
      // A row has each node once, so a window holds no more entries than nodes.
      const i32 farthest = lesser<i64>(row_end, i64(from) + n_cells);
      slices[i] = Row(from, lower_bound(args.graph.neighbors, from, farthest, last));
    }
    for (i64 slot : team.each(0, n_cells)) tally[slot] = {};
    team.sync();
  }

#if PACKED_ROWS
  TEAM_FN PackedRow packed_row(i32 node) const {
    if (sizeof(Cell) != 2 || !args.words) return {};
    return {args.words + args.graph.start[node], args.n_words[node]};
  }
#endif

  TEAM_FN void tally_ends() {
    share_out(team, 0, n_middles, [&](i64 i) { return slices[i].size(); }, [&](const auto& lanes, i64 i) {
#if PACKED_ROWS
      if (const PackedRow packed = packed_row(middles[i]); packed.n_words)
        return packed.add_one((u16*)tally - ends.first);
#endif
      if (slices[i].size()) step_from<kOnChip>(lanes, args.graph.neighbors, slices[i], factor(middles[i]), ends, tally);
    });
    team.sync();
  }

  TEAM_FN void read_listed_ends(i32 first, i32 last) {
    for (i64 i : team.each(0, n_listed))
      if (!kOnChip || (first <= listed[i] && listed[i] < last)) reached[i].in_two = tally[ends.find(listed[i])].read();
  }

  TEAM_FN void settle() {
    if constexpr (kFactors) {
      team.sync();
      for (i64 slot : team.each(0, n_cells))
        if (!GPU_TEAMS || tally[slot].walks.count_and_whole) tally[slot].settle(factor(ends.node_at(slot)));
      team.sync();
    }
  }

  template <class Walks> TEAM_FN void sum_rows(Walks walks_to) {
    const Row* own = slices + n_middles;
    share_out(team, 0, n_listed, [&](i64 i) { return own[i].size(); }, [&](const auto& lanes, i64 i) {
      const Row slice = own[i];
      if (slice.size() == 0) return;
#if PACKED_ROWS
      if (const PackedRow packed = packed_row(listed[i]); packed.n_words)
        return reached[i].in_three += Sum{packed.sum((u16*)tally - ends.first), 0};
#endif
      const auto term = [&](i64 entry) { return walks_to(args.graph.neighbors[entry]); };
      const Sum walks = sum_over<Sum>(lanes, slice.begin, slice.end, term).total(lanes);
      if (lanes.leads()) reached[i].in_three += walks;
    });
    team.sync();
  }

  // On the CPU a sweep clears a cache line in about the time that retracing a walk clears one cell.
  TEAM_FN void clear_tally(i64 tallied) {
    if (GPU_TEAMS || n_cells * i64(sizeof(Cell)) < 64 * tallied) {
      for (i64 slot : team.each(0, n_cells)) tally[slot] = {};
      for (i64 slot : team.each(0, ends.hashed() ? n_cells : 0)) ends.hash.empty_slot(slot);
    } else {
      for (i64 i = 0; i < n_middles; ++i)
        for (i64 entry = slices[i].begin, stop = slices[i].end; entry < stop; ++entry)
          tally[ends.find(args.graph.neighbors[entry])] = {};
    }
  }

  // Returns the walks a-u-w-v to a common neighbour v that have w = a, w = b or u = v. The second kind is
  // counted from its other side, as the walks a-v-b-u-b, which gives the same sum.
  TEAM_FN Sum turning_back(i32 b, i32 v) const {
    const bool linked = excluded >= 0;
    const i64 count = i64(row.size()) + row_of(b).size() - 2 * linked + row_of(v).size() - 2;
    if (!kFactors) return {count, 0};
    const double* around = args.factors_around;
    const double of_a = factor(a), of_b = factor(b);
    const double at_ends = of_a * (around[a] - linked * of_b) + of_b * (around[b] - linked * of_a);
    return {count, at_ends + factor(v) * (around[v] - of_a - of_b)};
  }

  TEAM_FN void gather() {
    this->each_pair([&](const auto& lanes, i64 at, Row last) {
      const i32 b = this->target(at);
      ByLength walks = this->template sum_last_steps<ByLength>(lanes, last, [&](i32 v, u32 position, bool common) {
        Sum in_three = reached[position].in_three;
        if (args.simple && args.length == 4 && common) {
          const Sum excess = turning_back(b, v);
          in_three += {-excess.count, -excess.sum};
        }
        return ByLength{this->one_step_from(v, common), reached[position].in_two.through(factor(v)),
                        in_three.through(factor(v))};
      });
      this->write(lanes, at, 2, walks.two);
      if (args.length == 4) this->write(lanes, at, 4, walks.four);
      walks.three += by_near_hubs(lanes, b);
      this->write(lanes, at, 3, walks.three);
    });
    team.sync();
  }
};
