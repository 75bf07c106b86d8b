// One source's sums over the rows of its middle nodes, less the work that cannot change its list.
//
// Long rows hold most of the work and little of the weight. So rows are added shortest first, and once the
// rest together cannot lift an unseen node into the list, they are only asked about the few nodes that still
// have a chance (MaxScore, of Turtle and Flood). A source with only long rows takes the targets in growing
// ranges, and stops when later ones could at best tie. On a GPU, ranges also make the work fit on-chip tables.
//
// Weights are scaled to fill 63 bits, so sums are exact, whatever the order and whatever was skipped.
#pragma once

#include "topk/hubs.cuh"
#include "topk/score_table.cuh"
#include "topk/shortlist.cuh"

template <class Job, bool kOnChip> struct PathSearch {
  // Measured on social, protein and web graphs. None of them affects the result.
  static constexpr i32 kFewPaths = 256;  // below this, skipping cannot pay for its bookkeeping
  static constexpr i32 kShortRow = 40;  // is as quick to add as to ask, even with a hub's marks
  static constexpr i32 kLongRows = 192;  // the mean length from which ranges cost little
  static constexpr double kFirstSpared = 0.17;  // of the weight, before anything is known of the k-th sum
  static constexpr double kSpared = 0.5;  // of a known bar: nearer to it, too many nodes have a chance
  static constexpr i32 kCarried = 128;  // CARRIED in gpulink/topk/teams.py: listed from earlier ranges

  const Job& job;
  const Team& team;
  const i32 source;
  const i32* middles;
  i32 begin, end;  // of the source's middle nodes
  i32 paths = 0;  // at most one for each entry of the adjacency
  double total = 0, scale = 0;
  Shortlist list;
  double* spare;
  i32 most_listed = 0;

  TEAM_FN PathSearch(const Job& job, const Team& team, i64 task)
      : job(job), team(team), source(job.sources[task]), middles(job.via              ? job.via
                                                                 : job.shortest_first ? job.shortest_first
                                                                                      : job.graph.neighbors),
        begin(job.via ? job.via_start[task] : job.graph.start[source]),
        end(job.via ? begin + job.via_count[task] : job.graph.start[source + 1]) {
    for (i32 i : team.each(begin, end)) {
      const Row row = job.graph.row(middles[i]);
      prefetch(job.graph.neighbors + row.begin), prefetch(job.graph.neighbors + row.end - 1);
      paths += row.size();
      total += weight(i);
    }
    paths = team.sum(paths);
    total = team.sum(total);
    scale = scale_for(total);
    total *= scale;
  }

  // Leaves in `list` every target in [first, stop) whose sum reaches `bar`, or with a k, a few that include
  // the best k. False if the table is too small.
  TEAM_FN bool run(double bar, i32 first, i32 stop) {
    Carver on_chip{team.shared<char>()}, off_chip{team.scratch<char>()};
    const i32 k = job.k, carried = greater(few_for(k), kCarried), room = job.room + carried + team.size() * kPack;
    spare = on_chip.take<double>(greater(few_for(k), team.size()) + kPack);
    Carver& memory = kOnChip ? on_chip : off_chip;
    list = {memory.take<i32>(room), memory.take<double>(room), 0};
    bar = greater(bar * scale, 1.0);
    if (bar > total * 1.001 || paths == 0 || first >= stop) return true;

    const i64 barred =
        1ll + job.graph.row(source).size() + (job.excluded.start ? job.excluded.row(source).size() : 0);
    const bool skips = middles == job.shortest_first && paths > kFewPaths && (k || bar > 1);
    Table table(team, on_chip, memory, job.slots, job.room, job.n_nodes, paths + 2 * barred, !skips);
    Skipped skipped = skips ? first_skipped(bar) : Skipped{end};
    const bool has_long_rows = skips && k && paths - skipped.entries >= i64(kLongRows) * (skipped.first - begin);
    for (double share = has_long_rows ? 4.0 * k / longest_row().size() : 1;;) {
      const Range range = next_range(first, stop, share);
      if (search_range(table, skipped, range, bar)) {
        if (range.stop == stop) return true;
        if (GPU_TEAMS && list.size > carried) return false;
        // Later nodes lose a tie.
        if (k) bar = greater(bar, band_ceiling(kth_greatest(team, list.scores, list.size, k), job.tolerance));
        if (bar > total * 0.999 && bar > whole_weight()) return true;
        first = range.stop, share *= 8;
      } else {
        share = range.share / 3;
        if (!skips || share * longest_row().size() < 1) return false;
      }
      skipped = first_skipped(bar);
      if (table.can_fill()) {
        // A range must fill the table well enough to pay for cutting each of its rows.
        if (!kOnChip || skipped.first - begin > job.room / 3) return false;
        share = lesser(share, 0.75 * job.room / (paths - skipped.entries + barred));
        if (share * team.size() < 2) return false;
      }
    }
  }

  TEAM_FN void wipe() const {
    if (kOnChip) return;
    team.sync();
    for (i32 i : team.each(0, most_listed)) list.nodes[i] = 0, list.scores[i] = 0;
  }

 private:
  using Table = ScoreTable<kOnChip>;

  // The rows from `first` on: their entries and weight, and the cost of asking them all about one node.
  struct Skipped {
    i32 first, entries = 0;
    i64 weight = 0;
    float cost = 0;
  };

  // The targets from `first` to before `stop`, which are about `share` of all.
  struct Range {
    i32 first, stop;
    double share;
  };

  TEAM_FN double weight(i32 i) const { return job.weight_of(middles[i]) * (job.via_weights ? job.via_weights[i] : 1); }
  TEAM_FN i64 scaled_weight(i32 i) const { return i64(weight(i) * scale + 0.5); }
  TEAM_FN i64 whole_weight() const {
    i64 sum = 0;
    for (i32 i : team.each(begin, end)) sum += scaled_weight(i);
    return team.sum(sum);
  }
  TEAM_FN Row longest_row() const { return job.graph.row(middles[end - 1]); }

  // Shares are measured off along the longest row, since ids need not be evenly used.
  TEAM_FN Range next_range(i32 first, i32 stop, double share) const {
    if (share >= 1) return {first, stop, first || job.pieces ? double(stop - first) / job.n_nodes : 1};
    const Row row = longest_row();
    const i32 from = lower_bound(job.graph.neighbors, row.begin, row.end, first), step = share * row.size() + 1;
    return {first, step < row.end - from ? lesser(job.graph.neighbors[from + step], stop) : stop, share};
  }

  // A little less than the difference, which is rounded.
  TEAM_FN static double least_with_a_chance(double bar, Skipped skipped) {
    return bar * (1 - 0x1p-48) - skipped.weight;
  }

  TEAM_FN Skipped first_skipped(double bar) const {
    if (bar > 1) return longest_rows(begin, bar * kSpared, bar, 0);
    return longest_rows(begin, total * kFirstSpared, total * kSpared, 2 * job.k);
  }

  // As many rows after `earliest` as weigh less than `allowed` together, or the last if it weighs less than
  // `allowed_alone`. They leave at least `left` entries in the others.
  TEAM_FN Skipped longest_rows(i32 earliest, double allowed, double allowed_alone, i32 left) const {
    Skipped rows{end};
    for (i32 taken : team.rounds(0, end - earliest - 1)) {
      const i32 i = greater(end - 1 - taken, earliest),
                length = i > earliest ? job.graph.row(middles[i]).size() : 0;
      const bool is_hub = job.hub_number[middles[i]] >= 0;
      i64 weight = i > earliest ? scaled_weight(i) : 0, all_weights;
      weight += rows.weight + team.scan(weight, all_weights);
      i32 all_entries;
      const i32 entries = rows.entries + team.scan(length, all_entries) + length;
      const bool fits = length >= (is_hub ? kShortRow : 8 * kShortRow) && paths - entries >= left &&
                        weight < (taken ? allowed : allowed_alone);
      const i32 fitting = team.min(fits ? team.size() : team.lane());
      if (fitting == 0) break;
      const i32 cost = team.lane() >= fitting ? 0 : is_hub ? Hubs::kMarkCost : Hubs::kSearchCost;
      rows = {rows.first - fitting, team.broadcast(entries, fitting - 1), team.broadcast(weight, fitting - 1),
              rows.cost + team.sum(cost)};
      if (fitting < team.size()) break;
    }
    return rows;
  }

  // Adds to `list` the targets in the range that may belong there, and raises the bar. False if they fill the table.
  TEAM_FN bool search_range(Table& table, Skipped skipped, Range range, double& bar) {
    const i32 barred = bar_nodes(table, range);
    Shortlist found = list.from(list.size);
    i32 size;
    for (i32 added = begin;;) {
      const double entries = (paths - skipped.entries) * range.share;
      const bool hopeless = table.can_fill() && entries > 2.0 * job.room;
      if (!hopeless) add_rows(table, added, skipped.first, range, entries);
      size = table.size(team);
      if (hopeless || (table.can_fill() && size > job.room)) return table.clear(team, size), false;
      added = skipped.first;
      const double reading = size - barred;
      if (added == end) {
        found.size = read<true>(table, found, barred, size, bar);
        size = barred;
        break;
      }
      found.size = read<false>(table, found, barred, size, least_with_a_chance(bar, skipped));
      if (job.k) bar = greater(bar, band_floor(found.floor(team, job.k, spare), job.tolerance));
      const double needed = least_with_a_chance(bar, skipped);
      if (needed > 0) found.keep_from(team, needed);
      // Ask now, unless that costs well over what it would to halve the skipped weight and read the table again.
      const double asking =
          needed > 0 ? found.size * (skipped.cost + Hubs::kNodeCost) / (2.0 * Hubs::kAddCost) : kGreatest;
      const Skipped fewer =
          asking > reading ? longest_rows(added, lesser<double>(bar, skipped.weight) * kSpared, bar, 0) : skipped;
      if (asking <= reading + (skipped.entries - fewer.entries) * range.share) {
        ask_rows(table, added, found);
        break;
      }
      skipped = fewer;
    }
    table.clear(team, size);
    const bool follows = list.size > 0;  // then the bar is for later nodes only
    if (follows || !job.k) found.keep_from(team, bar);
    list.size += found.size;
    if (job.k) list.narrow(team, job.k, follows ? 1 : bar, job.tolerance, spare);
    return true;
  }

  // The nodes that are never targets go first in the table. Returns how many they are.
  TEAM_FN i32 bar_nodes(Table& table, Range range) const {
    const auto each_in = [&](Row row, const i32* nodes, auto visit) {
      for (i32 i : team.each(row.begin, row.end))
        if (!GPU_TEAMS || (nodes[i] >= range.first && nodes[i] < range.stop)) visit(nodes[i]);
    };
    const auto bar = [&](i32 node) { table.bar(node); };
    const Row own = job.graph.row(source);
    if (team.leads()) table.bar(source);
    if (job.links == Job::kBarred) each_in(own, job.graph.neighbors, bar);
    if (job.excluded.start) each_in(job.excluded.row(source), job.excluded.neighbors, bar);
    const i32 barred = table.size(team);
    if (job.links == Job::kIncluded) each_in(own, job.graph.neighbors, [&](i32 node) { table.add(node, 1); });
    return barred;
  }

  TEAM_FN void add_rows(Table& table, i32 from, i32 to, Range range, double entries) const {
    table.add_spans(team, from, to, job.graph.neighbors, range.first, range.stop < job.n_nodes ? range.stop : 0, entries,
                    [&](i32 i) {
                      const Row row = job.graph.row(middles[i]);
                      const i64 weight = scaled_weight(i);
                      return Span{row.begin, weight ? row.size() : 0, weight};
                    });
  }

  // Completes the sums of `found` with the rows from this one on.
  TEAM_FN void ask_rows(Table& table, i32 from, Shortlist found) const {
    if (found.size == 0) return;
    const Hubs hubs{job.hub_number, job.hub_marks, i32(job.hub_words)};
    hubs.ask(
        team, job.graph, middles, from, end, found.nodes, found.size,
        [&](i32 i) { return scaled_weight(i); }, [&](i32 node, i64 weight) { table.add_again(node, weight); });
    team.sync();
    for (i32 i : team.each(0, found.size)) found.scores[i] = table.sum_of(found.nodes[i]);
    team.sync();
  }

  // The places from `first` to before `stop`; those below `least` may be left out. Returns how many are not.
  template <bool kForget> TEAM_FN i32 read(Table& table, Shortlist found, i32 first, i32 stop, double least) {
    found.size = table.template read<kForget>(team, first, stop - first, least, found.nodes, found.scores);
    most_listed = greater(most_listed, list.size + found.size);
    if (job.roles)
      for (i32 i : team.each(0, found.size)) found.scores[i] *= job.allows(source, found.nodes[i]);
    team.sync();
    return found.size;
  }
};
