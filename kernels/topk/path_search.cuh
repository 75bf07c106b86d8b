// The traversal of both top-k kernels. It sums one source's paths by target, and skips the work that cannot
// change the source's list. Each middle node of the source adds one term to every target in its row.
//
// Long rows hold most of the work and have the smallest terms, so rows are added shortest first. Once the
// remaining terms together cannot lift an unseen target to the threshold, their rows are not read. The few
// targets that still have a chance are looked up in them instead (MaxScore, of Turtle and Flood).
//
// A source that has only long rows takes its targets in growing ranges of ids, and stops when later targets
// could at best tie. On a GPU, ranges also make the work fit a table on the chip.
//
// Terms are scaled to integers that fill 63 bits, so a sum depends neither on their order nor on what was skipped.
//
// Where links have values, a row's terms differ from target to target, and its greatest term stands for them in
// all the bounds. The sums are then doubles, which always get their terms in the order of the middle nodes.
#pragma once

#include "lib/fixed_point.cuh"
#include "topk/path_step.cuh"
#include "topk/real_sums.cuh"
#include "topk/shortlist.cuh"
#include "topk/sum_table.cuh"

template <class Kernel, class Table> struct PathSearch {
  using Sum = typename Table::Sum;
  static constexpr bool kIsReal = Table::kIsReal, kOnChip = Table::kListsOnChip;

  // These were measured on social, protein and web graphs. None of them affects the result.
  static constexpr i32 kFewPaths = 256;  // With fewer paths, skipping does not repay its bookkeeping.
  static constexpr i32 kShortRow = 40;  // A shorter row is as quick to add as to skip, even a hub's.
  static constexpr i32 kLongRows = 192;  // From this mean length on, cutting rows into ranges costs little.
  static constexpr i32 kFewRows = 4;  // With more rows a search seldom stops early, so they must be longer still.
  static constexpr double kShareOfTotal = 0.17;  // How much is skipped while there is no threshold.
  static constexpr double kShareOfThreshold = 0.5;  // Skipping more leaves too many targets with a chance.

  static constexpr i32 kMarkCost = kIsReal ? Hubs::kValueCost : Hubs::kMarkCost;

  const Kernel& kernel;
  const PathStep& step;
  const Team& team;
  const i32 source;
  const i32* middles;
  i32 begin, end;  // The source's part of `middles`.
  i32 paths = 0;  // This cannot overflow, since no entry of the adjacency is counted twice.
  double total = 0;  // The sum of all the terms, in the units of `scale`.
  FixedScale scale;
  Shortlist list;
  double* workspace;
  i32 most_listed = 0;

  TEAM_FN PathSearch(const Kernel& kernel, const Team& team, SourceSearch task)
      : kernel(kernel), step(kernel.step), team(team), source(task.source) {
    if (step.via.targets) {
      middles = step.via.targets;
      begin = step.via.start[task.list];
      end = begin + step.via.count[task.list];
    } else {
      middles = step.hubs.shortest_first ? step.hubs.shortest_first : step.first.neighbors;
      begin = step.first.start[source];
      end = step.first.start[source + 1];
      if (!kIsReal && is_shortest_first()) pass_over_leaves();
    }
    for (i32 i : team.each(begin, end)) {
      const Row row = step.graph.row(middles[i]);
      prefetch(step.graph.neighbors + row.begin);
      prefetch(step.graph.neighbors + row.end - 1);
      if (kIsReal) prefetch(step.graph.values + row.begin), prefetch(step.graph.values + row.end - 1);
      paths += row.size();
      if (has_total()) total += term(i);
    }
    paths = team.sum(paths);
    total = has_total() ? team.sum(total) : kGreatest;
    scale = kIsReal ? FixedScale{1} : FixedScale::fitting(total);
    total = in_units(total);
  }

  // Leaves in `list` every target in [first, stop) whose sum reaches the threshold. If the kernel has a k, it
  // leaves only a few of those, which include the best k. Returns false if the table is too small.
  TEAM_FN bool run(double threshold, i32 first, i32 stop) {
    const SearchMemory& memory = kernel.memory;
    const i32 k = kernel.k;
    // One range can fill the table. The rest of the list, less its padding, keeps targets from earlier ranges.
    const i32 most_kept = memory.listed_nodes.length - memory.capacity - team.size() * kPack;
    check_bound(most_kept >= shortlist_size(k));
    workspace = memory.workspace.of(team, greater(shortlist_size(k), team.size()) + kPack);
    list = {memory.listed_nodes.of<kOnChip>(team), memory.listed_sums.of<kOnChip>(team, memory.listed_nodes.length), 0};
    threshold = greater(in_units(threshold), least_sum());
    if (threshold > total * 1.001 || paths == 0 || first >= stop) return true;

    const Rows& exclusions = step.filter.excluded;
    const i64 excluded = 1ll + step.known.degree(source) + (exclusions.start ? exclusions.degree(source) : 0);
    const bool skips = is_shortest_first() && paths > kFewPaths && (k || threshold > least_sum());
    Table table(team, memory, step.n_nodes, paths + 2 * excluded, !skips);
    Skipped skipped = skips ? rows_to_skip(threshold) : Skipped{end};
    const i64 long_row = end - begin > kFewRows ? 3 * kLongRows : kLongRows;
    const bool has_long_rows = skips && k && paths - skipped.entries >= long_row * (skipped.first - begin);
    for (double share = has_long_rows ? 4.0 * k / longest_row().size() : 1;;) {
      const Range range = next_range(first, stop, share);
      if (search_range(table, skipped, range, threshold)) {
        if (range.stop == stop) return true;
        if (GPU_TEAMS && list.size > most_kept) return false;
        // Targets in later ranges lose a tie, so they must pass the k-th sum.
        if (k) {
          const double kth = kth_greatest(team, list.scores, list.size, k);
          threshold = greater(threshold, band_ceiling(kth, kernel.tolerance));
        }
        if ((kIsReal || threshold > total * 0.999) && threshold > exact_total()) return true;
        first = range.stop;
        share *= 8;
      } else {
        share = range.share / 3;
        if (!skips || share * longest_row().size() < 1) return false;
      }
      skipped = rows_to_skip(threshold);
      if (table.can_overflow()) {
        // A range must fill the table well enough to pay for the binary searches that cut each row.
        if (!kOnChip || skipped.first - begin > memory.capacity / 3) return false;
        share = lesser(share, 0.75 * memory.capacity / (paths - skipped.entries + excluded));
        if (share * team.size() < 2) return false;
      }
    }
  }

  // Whether rounding the terms leaves every sum that matters well within the tie tolerance.
  TEAM_FN bool is_precise(double threshold) const {
    if (kIsReal || in_units(step.least_term) >= kUnitsPerTerm) return true;
    double least_sum = threshold > 0 ? in_units(threshold) : kGreatest;
    for (i32 i : team.each(0, threshold > 0 ? 0 : list.size)) least_sum = lesser(least_sum, list.scores[i]);
    const double terms_allowed = team.min(least_sum) / kUnitsPerTerm;
    if (lesser<i64>(end - begin, step.max_degree) <= terms_allowed) return true;
    // The sums also do if at most half that many terms are small, and all the others have twice the units needed.
    return step.factors.falling && is_shortest_first() &&
           in_units(step.factor_of(middles[end - 1 - i32(terms_allowed / 2)])) >= 2 * kUnitsPerTerm;
  }

  TEAM_FN void zero_scratch() const {
    if (kOnChip) return;
    team.sync();
    for (i32 i : team.each(0, most_listed)) list.nodes[i] = 0, list.scores[i] = 0;
  }

 private:
  // The rows of the middle nodes from `first` on, which are not added to the table.
  struct Skipped {
    i32 first, entries = 0;
    Sum terms = 0;  // The most that they can add to one target.
    float cost = 0;  // The cost of looking up one target in all of them.
  };

  // The targets from `first` to before `stop`, which are about `share` of all.
  struct Range {
    i32 first, stop;
    double share;
  };

  // A leaf leads only back to the source, or nowhere. A hub may have thousands, and they come first.
  TEAM_FN void pass_over_leaves() {
    constexpr i32 kAtOnce = 16;
    while (begin + kAtOnce < end && step.graph.degree(middles[begin + kAtOnce - 1]) == step.is_undirected)
      begin += kAtOnce;
  }

  TEAM_FN double in_units(double value) const { return value * scale.units_per_one; }
  TEAM_FN bool is_shortest_first() const { return middles == step.hubs.shortest_first; }
  // Real sums need no scale, so their total serves only to skip rows.
  TEAM_FN bool has_total() const { return !kIsReal || is_shortest_first(); }
  TEAM_FN Row longest_row() const { return step.graph.row(middles[end - 1]); }
  TEAM_FN double least_sum() const { return kIsReal ? step.values.least_sum : 1; }
  TEAM_FN RowTerms terms_of(i32 i) const {
    const double* values = step.via.targets ? step.via.sums : step.first.values;
    return RowTerms::of(step.values.combine, values[i], step.factor_of(middles[i]));
  }
  TEAM_FN double term(i32 i) const {
    if constexpr (kIsReal) return terms_of(i).at(step.values.greatest[middles[i]]);
    else return step.factor_of(middles[i]) * (step.via.sums ? step.via.sums[i] : 1);
  }
  TEAM_FN Sum scaled_term(i32 i) const {
    if constexpr (kIsReal) return term(i);
    else return scale.nearest_units(term(i));
  }
  TEAM_FN Sum exact_total() const {
    Sum sum = 0;
    // With values, an odd middle node is the lower layer of a row (gpulink/topk/layers.py). No target is in both
    // layers, so the upper one's term stands for both.
    for (i32 i : team.each(begin, end)) sum += kIsReal && middles[i] & 1 ? 0 : scaled_term(i);
    return team.sum(sum);
  }

  // A share is measured along the longest row, since the targets need not be spread evenly over the ids.
  TEAM_FN Range next_range(i32 first, i32 stop, double share) const {
    if (share >= 1) return {first, stop, first || kernel.tasks.target_ranges ? double(stop - first) / step.n_nodes : 1};
    const Row row = longest_row();
    const i32 from = lower_bound(step.graph.neighbors, row.begin, row.end, first), length = share * row.size() + 1;
    return {first, length < row.end - from ? lesser(step.graph.neighbors[from + length], stop) : stop, share};
  }

  // The least partial sum that the skipped rows could lift to the threshold, less a margin for rounding.
  TEAM_FN static double least_with_a_chance(double threshold, Skipped skipped) {
    return threshold * (1 - (kIsReal ? 0x1p-38 : 0x1p-48)) - skipped.terms;
  }

  TEAM_FN Skipped rows_to_skip(double threshold) const {
    // Where a target needs nearly all the terms, few have a chance even if nearly all rows are skipped.
    const double share = greater(kShareOfThreshold, lesser(1.25 * threshold / total, 0.95));
    if (threshold > least_sum()) return longest_rows(begin, threshold * share, threshold, 0);
    return longest_rows(begin, total * kShareOfTotal, total * kShareOfThreshold, 2 * kernel.k);
  }

  // The longest rows after `earliest` whose terms add up to less than `limit`. The longest of all need only be
  // below `limit_alone`. The rows that are not taken keep at least `entries_left` entries.
  TEAM_FN Skipped longest_rows(i32 earliest, double limit, double limit_alone, i32 entries_left) const {
    Skipped rows{end};
    for (i32 taken : team.rounds(0, end - earliest - 1)) {
      const i32 i = greater(end - 1 - taken, earliest);
      const i32 length = i > earliest ? step.graph.degree(middles[i]) : 0;
      const bool is_hub = step.hubs.number[middles[i]] >= 0;
      Sum terms = i > earliest ? scaled_term(i) : 0, all_terms;
      terms += rows.terms + team.scan(terms, all_terms);
      i32 all_entries;
      const i32 entries = rows.entries + team.scan(length, all_entries) + length;
      const bool fits = length >= (is_hub ? kShortRow : 8 * kShortRow) && paths - entries >= entries_left &&
                        terms < (taken ? limit : limit_alone);
      const i32 fitting = team.min(fits ? team.size() : team.lane());
      if (fitting == 0) break;
      const i32 cost = team.lane() >= fitting ? 0 : is_hub ? kMarkCost : Hubs::kSearchCost;
      rows = {rows.first - fitting, team.broadcast(entries, fitting - 1), team.broadcast(terms, fitting - 1),
              rows.cost + team.sum(cost)};
      if (fitting < team.size()) break;
    }
    return rows;
  }

  // Adds to `list` the targets in the range that may belong there, and raises the threshold.
  // Returns false if they overflow the table.
  TEAM_FN bool search_range(Table& table, Skipped skipped, Range range, double& threshold) {
    const i32 excluded = exclude_nodes(table, range);
    Shortlist found = list.from(list.size);
    i32 size;
    for (i32 added = begin;;) {
      const double entries = (paths - skipped.entries) * range.share;
      const bool will_overflow = table.can_overflow() && entries > 2.0 * kernel.memory.capacity;
      if constexpr (kIsReal)
        table.add_rows(team, step.graph, middles, added, skipped.first, range.first, range.stop, entries,
                       [&](i32 i) { return terms_of(i); });
      else if (!will_overflow) add_rows(table, added, skipped.first, range, entries);
      size = table.size(team);
      if (will_overflow || (table.can_overflow() && size > kernel.memory.capacity)) {
        table.clear(team, size);
        return false;
      }
      added = skipped.first;
      if constexpr (kIsReal)
        if (kernel.k && !step.filter.roles && threshold <= least_sum())
          threshold = greater(threshold, band_floor(table.kth_bound(team, kernel.k, workspace), kernel.tolerance));
      const double read_cost = size - excluded;
      if (added == end) {
        found.size = read<true>(table, found, excluded, size, threshold);
        size = excluded;
        break;
      }
      found.size = read<false>(table, found, excluded, size, least_with_a_chance(threshold, skipped));
      if (kernel.k)
        threshold = greater(threshold, band_floor(found.kth_bound(team, kernel.k, workspace), kernel.tolerance));
      const double needed = least_with_a_chance(threshold, skipped);
      if (needed > 0) found.keep_from(team, needed);
      // Look the targets up now, unless it costs far less to add half of the skipped terms and read the table again.
      const double look_up_cost =
          needed > 0 ? found.size * (skipped.cost + Hubs::kTargetCost) / (2.0 * Hubs::kAddCost) : kGreatest;
      const double halved = lesser<double>(threshold, skipped.terms) * kShareOfThreshold;
      const Skipped fewer = look_up_cost > read_cost ? longest_rows(added, halved, threshold, 0) : skipped;
      if (look_up_cost <= read_cost + (skipped.entries - fewer.entries) * range.share) {
        if constexpr (kIsReal) complete_real_sums(skipped, threshold, found);
        else complete_sums(table, added, found);
        break;
      }
      skipped = fewer;
    }
    table.clear(team, size);
    // The threshold does not apply to the targets of earlier ranges, which win ties against it.
    const bool has_earlier = list.size > 0;
    if (has_earlier || !kernel.k) found.keep_from(team, threshold);
    list.size += found.size;
    if (kernel.k) list.narrow(team, kernel.k, has_earlier ? least_sum() : threshold, kernel.tolerance, workspace);
    return true;
  }

  // Puts the nodes that must not be listed first in the table, where no read sees them. Returns their number.
  TEAM_FN i32 exclude_nodes(Table& table, Range range) const {
    const TargetFilter& filter = step.filter;
    const auto each_in = [&](Row row, const i32* nodes, auto visit) {
      for (i32 i : team.each(row.begin, row.end))
        if (!GPU_TEAMS || (nodes[i] >= range.first && nodes[i] < range.stop)) visit(nodes[i]);
    };
    const auto exclude = [&](i32 node) { table.exclude(node); };
    const Row own = step.known.row(source);
    if (team.leads()) table.exclude(source);
    if (filter.neighbors == TargetFilter::kExcluded) each_in(own, step.known.neighbors, exclude);
    if (filter.excluded.start) each_in(filter.excluded.row(source), filter.excluded.neighbors, exclude);
    const i32 excluded = table.size(team);
    if constexpr (!kIsReal)
      if (filter.neighbors == TargetFilter::kAlways)
        each_in(own, step.known.neighbors, [&](i32 node) { table.add(node, 1); });
    return excluded;
  }

  TEAM_FN void add_rows(Table& table, i32 from, i32 to, Range range, double entries) const {
    const i32 stop = range.stop < step.n_nodes ? range.stop : 0;
    if constexpr (Table::kAddsBitRows) {
      const auto term_of = [&](i32 i) { return scaled_term(i); };
      if (step.hubs.bit_rows && !stop)
        return table.add_bit_rows(from, to, step.hubs.bit_rows, middles, range.first, term_of);
    }
    table.add_spans(team, from, to, step.graph.neighbors, range.first, stop, entries, [&](i32 i) {
      const Row row = step.graph.row(middles[i]);
      const i64 term = scaled_term(i);
      return Span{row.begin, term ? row.size() : 0, term};
    });
  }

  // Adds the terms of the middle nodes from `from` on to the targets in `found` alone.
  TEAM_FN void complete_sums(Table& table, i32 from, Shortlist found) const {
    if (found.size == 0) return;
    step.hubs.look_up(
        team, step.graph, middles, from, end, found.nodes, found.size, [&](i32 i) { return scaled_term(i); },
        [&](i32 node, i64 term) { table.add_again(node, term); });
    team.sync();
    for (i32 i : team.each(0, found.size)) found.scores[i] = table.sum_of(found.nodes[i]);
    team.sync();
  }

  // Does the same for links with values. A look-up takes longer here, so targets are dropped as they lose their chance.
  TEAM_FN void complete_real_sums(Skipped rows, double threshold, Shortlist& found) const {
    for (i32 i = rows.first; i < end && found.size > 0; ++i) {
      step.hubs.add_values(team, step.graph, middles[i], terms_of(i), found.nodes, found.scores, found.size);
      rows.terms -= term(i);
      if (found.size > kernel.k + kPack) found.keep_from(team, least_with_a_chance(threshold, rows));
    }
    team.sync();
  }

  // Copies the table's entries from `first` to before `stop` into `found`, and returns how many it copied.
  // It may leave out those below `least`. A target whose role rules it out gets a score of 0.
  template <bool kErase> TEAM_FN i32 read(Table& table, Shortlist found, i32 first, i32 stop, double least) {
    found.size = table.template read<kErase>(team, first, stop - first, least, found.nodes, found.scores);
    most_listed = greater(most_listed, list.size + found.size);
    if (step.filter.roles)
      for (i32 i : team.each(0, found.size)) found.scores[i] *= step.filter.roles_allow(source, found.nodes[i]);
    team.sync();
    return found.size;
  }
};
