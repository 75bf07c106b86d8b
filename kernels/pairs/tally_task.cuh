// One task of walks_by_tally.cu, which describes the method.
#pragma once

#include "simd/flat_rows.cuh"
#include "simd/packed_rows.cuh"
#include "pairs/source_task.cuh"

// A row of the hubs' table is missed in the cache about as often as this many entries are read in turn.
constexpr i64 kEntriesPerLookUp = 4;

template <class Cell, bool kOnChip, class Kernel> struct TallyTask : SourceTask<Cell::kWeighted, Kernel> {
  static constexpr bool kWeighted = Cell::kWeighted;
  using Source = SourceTask<kWeighted, Kernel>;
  using Sum = Walked<kWeighted>;
  using Source::k, Source::team, Source::a, Source::barred, Source::row, Source::listed, Source::n_listed;
  using Source::member, Source::row_of, Source::weight;

  struct Reached { Sum in_two, in_three; };  // the walks from a to a listed v
  struct ByLength {
    Sum two, three, four;
    TEAM_FN void operator+=(const ByLength& other) { two += other.two, three += other.three, four += other.four; }
  };

  Reached* reached;
  Row* slices;      // what is left to tally of each row of a u, and then to sum of each row of a v
  i32* near_hubs;   // the u that are looked up
  i32 n_middles = 0, n_near_hubs = 0;
  i32* middles;     // the u that are tallied
  Cell* tally;
  Slots ends;
  i32 n_cells;

  TEAM_FN TallyTask(const Kernel& k, Team& team, i64 task, Carver scratch) : Source(k, team, task, scratch) {
    const i64 most = k.most_notes, slots = k.tally_slots ? k.tally_slots[task] : k.n_slots;
    reached = scratch.take<Reached>(most);
    slices = scratch.take<Row>(2 * most);
    near_hubs = scratch.take<i32>(most);
    middles = scratch.take<i32>(most);
    n_cells = lesser(slots, 1ll << 30);  // where every node has a cell, run() sets it
    const int spare = sizeof(Cell) == 2 ? 32 : 0;  // for packed rows, whose words may overhang a member
    tally = kOnChip ? (Cell*)(team.template shared<char>() + 16) : scratch.take<Cell>(k.most_cells + 2 * spare) + spare;
    ends = {(i32*)scratch.next, !kOnChip && slots < k.n_slots ? n_cells : 0, 0};
  }

  TEAM_FN void run() {
    const i64 to_tally = sort_middles();
    const i64 to_sum = k.length == 4 ? look_up_hubs() : 0;
    const i32 stop = k.node_start[member + 1];
    const bool flat = !kWeighted && FlatRows::pays(n_middles, to_tally) && FlatRows::pays(n_listed, to_sum);
    if (flat) count_short_rows();
    for (i32 first = this->slots.first, last; first < stop && !flat; first = last) {
      last = kOnChip ? first + lesser<i32>(k.window, stop - first) : stop;
      ends.first = first;
      if (!ends.hashed()) n_cells = last - first;
      if (kOnChip) open_window(first == this->slots.first, last);
      tally_ends();
      read_listed_ends(first, last);
      if (k.length == 3) {
        team.sync();
        if (!kOnChip) clear_tally(to_tally);
      } else if (GPU_TEAMS || !kWeighted || to_sum > 2ll * n_cells) {
        settle();  // cells are few beside their reads; on a GPU they are sized so
        sum_rows([&](i32 w) { return tally[ends.find(w)].settled(); });
        if (!kOnChip) clear_tally(kWeighted ? n_cells : to_tally);
      } else {
        sum_rows([&](i32 w) { return tally[ends.find(w)].read().through(weight(w)); });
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

  // The loop of run() for plain counts over short rows: a row's sum is a difference of running sums.
  TEAM_FN void count_short_rows() {
    if constexpr (!kWeighted && !GPU_TEAMS) {
      FlatRows tallied, summed;
      Cell* by_node = tally - this->slots.first;
      tallied.copy(k.graph.neighbors, slices, n_middles);
      summed.copy(k.graph.neighbors, slices + n_middles, k.length == 4 ? n_listed : 0);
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

  // The table has a linked pair's own link in it, so such a pair does without.
  TEAM_FN bool worth_looking_up(i32 node, i64 look_ups) const {
    return k.hub_table && row_of(node).size() > kEntriesPerLookUp * look_ups && barred < 0 && k.hub_number[node] >= 0;
  }

  TEAM_FN Sum two_steps(i32 hub, i32 node) const {
    return ((const Cell*)k.hub_table)[k.hub_number[hub] * k.hub_row_length + (node - this->slots.first)].read();
  }

  // The walks a-u-w-node whose u is looked up.
  template <class Lanes> TEAM_FN Sum by_near_hubs(const Lanes& lanes, i32 node) const {
    return sum_over<Sum>(lanes, 0, n_near_hubs, [&](i64 i) { return two_steps(near_hubs[i], node).through(weight(near_hubs[i])); });
  }

  // Divides a's neighbours between `middles` and `near_hubs`. Returns the entries that this lane gave the first.
  TEAM_FN i64 sort_middles() {
    const i64 look_ups = this->end - this->begin + (k.length == 4 ? n_listed : 0);
    i64 entries = 0;
    for (i64 entry : team.rounds(row.begin, row.end)) {
      const i32 u = entry < row.end ? k.graph.neighbors[entry] : barred;
      const bool hub = u != barred && worth_looking_up(u, look_ups), middle = u != barred && !hub;
      i32 found;
      const i32 before = team.scan(middle + (hub << 16), found);
      if (hub) near_hubs[n_near_hubs + (before >> 16)] = u;
      if (middle) {
        middles[n_middles + (before & 0xffff)] = u;
        slices[n_middles + (before & 0xffff)] = row_of(u);
        entries += row_of(u).size();
        prefetch(k.graph.neighbors + k.graph.start[u]);
      }
      n_near_hubs += found >> 16, n_middles += found & 0xffff;
    }
    team.sync();
    return entries;
  }

  // Starts each listed v off with its walks through hubs. Returns the entries that this lane left to be summed.
  TEAM_FN i64 look_up_hubs() {
    i64 entries = 0;
    for (i64 i : team.each(0, n_listed)) {
      const Row own = worth_looking_up(listed[i], row.size()) ? Row(0, 0) : row_of(listed[i]);
      slices[n_middles + i] = own;
      entries += own.size();
    }
    team.sync();
    if (!k.hub_table) return entries;
    const auto is_hub = [&](i64 i) { return slices[n_middles + i].size() == 0; };
    share_out(team, 0, n_listed, [&](i64 i) { return is_hub(i) ? row.size() : n_near_hubs; }, [&](const auto& lanes, i64 i) {
      const auto from_middle = [&](i64 entry) { return two_steps(listed[i], k.graph.neighbors[entry]).through(weight(k.graph.neighbors[entry])); };
      const Sum walks = (is_hub(i) ? sum_over<Sum>(lanes, row.begin, row.end, from_middle) : by_near_hubs(lanes, listed[i])).total(lanes);
      if (lanes.leads()) reached[i].in_three = walks;
    });
    team.sync();
    return entries;
  }

  // Moves every slice on to its row's entries below `last`, and empties the tally. Unused slices stay empty.
  TEAM_FN void open_window(bool is_first, i32 last) {
    for (i64 i : team.each(0, n_middles + (k.length == 4 ? n_listed : 0))) {
      if (i >= n_middles && worth_looking_up(listed[i - n_middles], row.size())) continue;
      const i32 from = is_first ? slices[i].begin : slices[i].end;
      const i32 row_end = row_of(i < n_middles ? middles[i] : listed[i - n_middles]).end;
      // A row has each node once, so a window holds no more entries than nodes.
      slices[i] = Row(from, lower_bound(k.graph.neighbors, from, i32(lesser<i64>(row_end, i64(from) + n_cells)), last));
    }
    for (i64 slot : team.each(0, n_cells)) tally[slot] = {};
    team.sync();
  }

#if PACKED_ROWS
  TEAM_FN PackedRow packed_row(i32 node) const {
    return sizeof(Cell) == 2 && k.words ? PackedRow{k.words + k.graph.start[node], k.n_words[node]} : PackedRow{};
  }
#endif

  TEAM_FN void tally_ends() {
    share_out(team, 0, n_middles, [&](i64 i) { return slices[i].size(); }, [&](const auto& lanes, i64 i) {
#if PACKED_ROWS
      if (const PackedRow packed = packed_row(middles[i]); packed.n_words) return packed.add_one((u16*)tally - ends.first);
#endif
      if (slices[i].size()) step_from<kOnChip>(lanes, k.graph.neighbors, slices[i], weight(middles[i]), ends, tally);
    });
    team.sync();
  }

  TEAM_FN void read_listed_ends(i32 first, i32 last) {
    for (i64 i : team.each(0, n_listed))
      if (!kOnChip || (first <= listed[i] && listed[i] < last)) reached[i].in_two = tally[ends.find(listed[i])].read();
  }

  TEAM_FN void settle() {
    if constexpr (kWeighted) {
      team.sync();
      for (i64 slot : team.each(0, n_cells))
        if (!GPU_TEAMS || tally[slot].count_and_whole) tally[slot].settle(weight(ends.node_at(slot)));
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
      const Sum walks = sum_over<Sum>(lanes, slice.begin, slice.end, [&](i64 entry) { return walks_to(k.graph.neighbors[entry]); }).total(lanes);
      if (lanes.leads()) reached[i].in_three += walks;
    });
    team.sync();
  }

  // On the CPU a sweep clears a cache line in about the time that retracing a walk clears one cell.
  TEAM_FN void clear_tally(i64 tallied) {
    if (GPU_TEAMS || n_cells * i64(sizeof(Cell)) < 64 * tallied) {
      for (i64 slot : team.each(0, n_cells)) tally[slot] = {};
      for (i64 slot : team.each(0, ends.hashed() ? n_cells : 0)) ends.keys[slot] = 0;
    } else {
      for (i64 i = 0; i < n_middles; ++i)
        for (i64 entry = slices[i].begin, stop = slices[i].end; entry < stop; ++entry) tally[ends.find(k.graph.neighbors[entry])] = {};
    }
  }

  // Of the walks a-u-w-v through a common neighbour v, those with w = a, w = b or u = v. The second
  // kind is counted from its other side, as the walks a-v-b-u-b, which comes to the same sum.
  TEAM_FN Sum turning_back(i32 b, i32 v) const {
    const bool linked = barred >= 0;
    const i64 count = i64(row.size()) + row_of(b).size() - 2 * linked + row_of(v).size() - 2;
    if (!kWeighted) return {count, 0};
    const double* around = k.weight_around;
    const double of_a = weight(a), of_b = weight(b);
    const double at_ends = of_a * (around[a] - linked * of_b) + of_b * (around[b] - linked * of_a);
    return {count, at_ends + weight(v) * (around[v] - of_a - of_b)};
  }

  TEAM_FN void gather() {
    this->each_pair([&](const auto& lanes, i64 at, Row last) {
      const i32 b = this->target(at);
      ByLength walks = this->template sum_last_steps<ByLength>(lanes, last, [&](i32 v, u32 position, bool common) {
        Sum in_three = reached[position].in_three;
        if (k.simple && k.length == 4 && common) {
          const Sum excess = turning_back(b, v);
          in_three += {-excess.count, -excess.weight};
        }
        return ByLength{this->one_step_from(v, common), reached[position].in_two.through(weight(v)), in_three.through(weight(v))};
      });
      this->write(lanes, at, 2, walks.two);
      if (k.length == 4) this->write(lanes, at, 4, walks.four);
      walks.three += by_near_hubs(lanes, b);
      this->write(lanes, at, 3, walks.three);
    });
    team.sync();
  }
};
