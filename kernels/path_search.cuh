// One source's sums over the rows of its middle nodes, less the work that cannot change its list.
//
// Long rows hold most of the work and little of the weight. So rows are added shortest first, and once the
// rest together cannot lift an unseen node into the list, they are only searched for the few nodes that still
// have a chance (MaxScore: Turtle & Flood, 1995). A source with only long rows takes the targets in growing
// ranges instead, and stops when later ones could at best tie.
//
// Weights are scaled to fill 63 bits, so sums are exact, whatever the order and whatever was skipped.
#pragma once

#include "rows.cuh"
#include "score_table.cuh"
#include "shortlist.cuh"

constexpr i32 kUndecided = -1;  // the table is too small, or the sums too coarse
constexpr i32 kNoRoom = -2;     // the output is full

// Rows by length, two classes an octave from 32 entries on, with the totals of each class and all longer ones.
struct RowClasses {
  static constexpr i32 kCount = 32;
  i64 weight[kCount + 1], entries[kCount + 1], rows[kCount + 1];

  TEAM_FN static i32 of(i32 length) {
    const i32 octave = highest_bit(length | 2);
    return lesser(greater(2 * octave + (length >> (octave - 1) & 1) - 9, 0), kCount - 1);
  }
  TEAM_FN static u32 shortest_in(i32 kind) {
    return kind == 0 ? 0 : kind == kCount ? 1u << 31 : (2u + (kind + 9) % 2) << ((kind + 9) / 2 - 1);
  }
};

template <class Job, bool kOnChip> struct PathSearch {
  static constexpr i64 kFewPaths = 768;   // skipping cannot pay for its bookkeeping below this
  static constexpr i64 kSearchCost = 8;   // of a binary search, in additions
  static constexpr i64 kLongRows = 192;   // the mean length from which cutting rows into ranges costs little

  const Job& job;
  const Team& team;
  const i32 source;
  const i32* middles;
  i64 begin, end;  // of the source's middle nodes
  i64 paths = 0;
  double total = 0, scale = 0;
  i32 longest = 0;  // the middle node with the longest row
  Shortlist list;
  double* spare;
  i32 most_listed = 0;

  TEAM_FN PathSearch(const Job& job, const Team& team, i64 task)
      : job(job), team(team), source(job.sources[task]), middles(job.via ? job.via : job.neighbors),
        begin(job.via ? job.via_start[task] : job.row_start[source]),
        end(job.via ? begin + job.via_count[task] : job.row_start[source + 1]) {
    i64 length_and_node = 0;
    for (i64 i : team.each(begin, end)) {
      const Row row(job.row_start, middles[i]);
      prefetch(job.neighbors + row.begin);
      paths += row.size();
      total += weight(i);
      length_and_node = greater(length_and_node, i64(row.size()) << 32 | middles[i]);
    }
    paths = team.sum(paths);
    longest = i32(team.max(length_and_node));
    // A little more, so that a total such as 1/2 + 1/3 + 1/6 gets one scale however it was rounded.
    total = team.sum(total) * 1.001;
    scale = double_of((2 * 1023 + 62 - (bits_of(total + 0x1p-900) >> 52)) << 52);
    total *= scale;
  }

  // Leaves in `list` every target whose sum reaches `bar`, or with a k, a few that include the best k.
  TEAM_FN bool run(double bar) {
    Memory on_chip{team.shared<char>()}, off_chip{team.scratch<char>()};
    Spans spans(team, on_chip);
    RowClasses& classes = *on_chip.take<RowClasses>(1);
    spare = on_chip.take<double>(greater(few_for(job.k), team.size()) + kPack);
    Memory& memory = kOnChip ? on_chip : off_chip;
    const i64 room = job.room + few_for(job.k) + team.size() * kPack;
    list = {memory.take<i32>(room), memory.take<double>(room), 0};
    bar = greater(bar * scale, 1.0);
    if (bar > total) return true;

    const Row own(job.row_start, source);
    const i64 barred = 1 + own.size() + (job.excluded ? Row(job.excluded_start, source).size() : 0);
    if (GPU_TEAMS && barred >= job.room) return false;
    ScoreTable<kOnChip> table(team, on_chip, memory, job.slots, job.room, job.n_nodes, paths + barred);
    const bool skips = paths > kFewPaths && (job.k || bar > 1);
    if (skips) classify(classes);

    i32 first = job.once && !job.roles ? source + 1 : 0;
    const Row ruler(job.row_start, longest);
    const bool in_ranges = job.k && skips && paths >= kLongRows * (end - begin);
    i64 passed = 0, step = in_ranges ? 4 * job.k : ruler.size();
    if (in_ranges && first) passed = lower_bound(job.neighbors, ruler.begin, ruler.end, first) - ruler.begin;
    while (true) {
      const bool last_range = passed + 2 * step > ruler.size();
      const i32 stop = last_range ? job.n_nodes : job.neighbors[ruler.begin + passed + step];
      const double share = double(last_range ? ruler.size() - passed : step) / ruler.size();
      if (!search_range(table, spans, skips ? &classes : nullptr, first, stop, share, bar)) return false;
      if (job.k) list.narrow(team, job.k, job.tolerance, spare);
      if (last_range) return true;
      // Later nodes lose a tie.
      bar = greater(bar, band_ceiling(kth_greatest(team, list.scores, list.size, job.k), job.tolerance));
      if (bar > classes.weight[0]) return true;
      first = stop, passed += step, step *= 8;
    }
  }

  TEAM_FN void wipe() const {
    if (kOnChip) return;
    team.sync();
    for (i64 i : team.each(0, most_listed)) list.nodes[i] = 0, list.scores[i] = 0;
  }

 private:
  using Table = ScoreTable<kOnChip>;

  TEAM_FN double weight(i64 i) const {
    const double of_node = job.weights ? job.weights[middles[i]] : 1;
    return job.via_weights ? of_node * job.via_weights[i] : of_node;
  }
  TEAM_FN i64 scaled_weight(i64 i) const { return i64(weight(i) * scale + 0.5); }

  TEAM_FN void classify(RowClasses& classes) const {
    for (i64 kind : team.each(0, RowClasses::kCount + 1)) classes.weight[kind] = classes.entries[kind] = classes.rows[kind] = 0;
    team.sync();
    i64 short_weight = 0, short_entries = 0;  // a hub has so many short rows that lanes would queue to add them
    for (i64 i : team.each(begin, end)) {
      const i32 length = Row(job.row_start, middles[i]).size(), kind = RowClasses::of(length);
      if (GPU_TEAMS && kind == 0) {
        short_weight += scaled_weight(i), short_entries += length;
        continue;
      }
      atomic_add(classes.weight + kind, scaled_weight(i));
      atomic_add(classes.entries + kind, length);
      atomic_add(classes.rows + kind, 1);
    }
    short_weight = team.sum(short_weight), short_entries = team.sum(short_entries);
    team.sync();
    if (team.leads()) {
      classes.weight[0] += short_weight, classes.entries[0] += short_entries;
      for (i32 kind = RowClasses::of(Row(job.row_start, longest).size()); kind > 0; --kind) {
        classes.weight[kind - 1] += classes.weight[kind];
        classes.entries[kind - 1] += classes.entries[kind];
        classes.rows[kind - 1] += classes.rows[kind];
      }
    }
    team.sync();
  }

  // Adds to `list` the targets in [first, stop) that may belong there. They are `share` of all targets.
  TEAM_FN bool search_range(Table& table, const Spans& spans, const RowClasses* classes, i32 first, i32 stop,
                            double share, double bar) {
    const i32 barred = bar_nodes(table);
    i32 added = 0, next = RowClasses::kCount;  // the classes below `added` are in the table
    if (classes) {
      const double spared = bar > 1 ? bar : classes->weight[0] / 4;
      for (next = 1; classes->weight[next] >= spared;) ++next;
    }
    Shortlist found = list.from(list.size);
    double least = bar;
    i32 size;
    while (true) {
      const i64 entries = classes ? classes->entries[added] - classes->entries[next] : paths;
      const bool hopeless = GPU_TEAMS && job.room < job.n_nodes && entries * share > 8.0 * job.room;
      if (!hopeless) add_rows(table, spans, added, next, first, stop);
      size = table.size(team);
      if (hopeless || (GPU_TEAMS && size > job.room)) return clear(table, 0, size), false;
      added = next;
      found.size = size - barred;
      most_listed = greater(most_listed, list.size + found.size);
      if (!classes || classes->rows[added] == 0) {
        gather<true>(table, found, barred);
        size = barred;
        break;
      }
      gather<false>(table, found, barred);
      if (job.k) least = greater(least, band_floor(found.floor(team, job.k, spare), job.tolerance));
      // Another stage reads the whole table again, so it should add at least as many entries as that has.
      const auto stage = [&] { return (classes->entries[added] - classes->entries[next]) * share; };
      while (next < RowClasses::kCount && classes->rows[next] > 0 && stage() <= found.size) ++next;
      const double needed = least * (1 - 0x1p-48) - classes->weight[added];
      if (needed <= 0) continue;
      if (found.count_from(team, needed) * classes->rows[added] * kSearchCost > 2 * stage()) continue;
      found.keep_from(team, needed);
      search_rows(table, spans, added, found);
      break;
    }
    clear(table, 0, size);
    if (least > 1 || job.roles) found.keep_from(team, least);
    list.size += found.size;
    return true;
  }

  // The nodes that are never targets go first in the table. Returns how many they are.
  TEAM_FN i32 bar_nodes(Table& table) const {
    const Row own(job.row_start, source);
    if (team.leads()) table.add(source, 1);
    if (job.links == Job::kBarred) for (i64 i : team.each(own.begin, own.end)) table.add(job.neighbors[i], 1);
    if (job.excluded) {
      const Row excluded(job.excluded_start, source);
      for (i64 i : team.each(excluded.begin, excluded.end)) table.add(job.excluded[i], 1);
    }
    const i32 barred = table.size(team);
    if (job.links == Job::kIncluded) for (i64 i : team.each(own.begin, own.end)) table.add(job.neighbors[i], 1);
    return barred;
  }

  TEAM_FN void add_rows(Table& table, const Spans& spans, i32 from_class, i32 to_class, i32 first, i32 stop) const {
    const u32 shortest = RowClasses::shortest_in(from_class), too_long = RowClasses::shortest_in(to_class);
    const auto span_of = [&](i64 i) {
      Row row(job.row_start, middles[i]);
      if (row.size() - shortest >= too_long - shortest) return Span{};
      if (stop < job.n_nodes) row.end = lower_bound(job.neighbors, row.begin, row.end, stop);
      if (first > 0) row.begin = lower_bound(job.neighbors, row.begin, row.end, first);
      const i64 weight = scaled_weight(i);
      return Span{row.begin, weight ? row.size() : 0, weight};
    };
    spans.visit(team, begin, end, span_of, [&](const Span& span, i64 at) { table.add(job.neighbors[at], span.weight); });
  }

  // Completes the sums of `found` with the rows from this class on.
  TEAM_FN void search_rows(const Table& table, const Spans& spans, i32 from_class, Shortlist found) const {
    if (found.size == 0) return;
    const u32 shortest = RowClasses::shortest_in(from_class);
    const auto span_of = [&](i64 i) {
      const bool skipped = u32(Row(job.row_start, middles[i]).size()) >= shortest;
      return skipped ? Span{0, found.size, scaled_weight(i), middles[i]} : Span{};
    };
    spans.visit(team, begin, end, span_of, [&](const Span& span, i64 at) {
      const Row row(job.row_start, span.owner);
      const i64 weight = contains(job.neighbors, row.begin, row.end, found.nodes[at]) ? span.weight : 0;
      if (weight || !GPU_TEAMS) atomic_add(table.sum_of(found.nodes[at]), weight);
    });
    for (i64 i : team.each(0, found.size)) found.scores[i] = *table.sum_of(found.nodes[i]);
    team.sync();
  }

  template <bool kForget> TEAM_FN void gather(const Table& table, Shortlist found, i32 barred) const {
    for (i64 i : team.each(0, found.size)) {
      const i32 node = table.node(barred + i);
      const i64 sum = table.sum(barred + i);
      if (kForget) table.forget(barred + i);
      found.nodes[i] = node, found.scores[i] = sum;
    }
    if (job.roles) for (i64 i : team.each(0, found.size)) found.scores[i] *= job.allows(source, found.nodes[i]);
    team.sync();
  }

  TEAM_FN void clear(Table& table, i32 from, i32 size) const {
    for (i64 place : team.each(from, size)) table.forget(place);
    table.restart(team);
  }
};
