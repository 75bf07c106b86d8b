// Adds up one of the sums of common_sums.cuh over each pair's common neighbours.
//
// Each entry of the shorter row is searched for in the longer row. A task is a pair, and its team has few lanes.
// This pays where the shorter row is short, as for most pairs of a sparse graph, because the pairs need no sorting.
// A pair that needs more than `most_steps` is left to marks_task.cuh.
#pragma once

#include "pairs/common_sums.cuh"

struct SearchTask : CommonArguments {
  i64 n_pairs;
  i64 most_steps;
  i64* deferred;  // A sort key for each pair that is left, and -1 for the others.

  template <class Sums> TEAM_FN void run_task(Team& team, i64 pair) const {
    const Sides of_ends = sides<Sums>(false);
    look_ahead<Sums::kValues>(of_ends.hub, a, pair);
    look_ahead<Sums::kValues>(of_ends.other, b, pair);
    const i32 u = a[pair], v = b[pair];
    const bool hub_is_a = of_ends.hub.degree(u) >= of_ends.other.degree(v);
    const i32 hub = v ^ ((u ^ v) & -i32(hub_is_a));  // A condition here would become a mispredicted branch.
    const Sides rows = sides<Sums>(!hub_is_a);
    const Row longer = rows.hub.row(hub), shorter = rows.other.row(u ^ v ^ hub);
    Sums sums{};
    const auto add_hit = [&](i32 hub_entry) {
      const i32 node = rows.hub.neighbors[hub_entry];
      sums += Sums::of(true, node, factors, [&] {
        return TwoValues{rows.hub.values[hub_entry], rows.other.values[entry_of(rows.other.neighbors, shorter, node)]};
      });
    };
    const bool compared =
        longer.size() > 4 && compare_short_rows(rows.other.neighbors, shorter, rows.hub.neighbors, longer, add_hit);
    const bool defers = !compared && i64(shorter.size()) * search_steps(longer) > most_steps;
    const bool in_last_rows = Sums::kTwoMatrices && !is_symmetric && !hub_is_a;
    if (team.leads()) deferred[pair] = defers ? PlannedPair::pack(hub, in_last_rows, pair) : -1;
    if (defers) return;
    for (i64 entry : team.each(shorter.begin, compared ? shorter.begin : shorter.end))
      sums += term<Sums>(rows, HubRow{rows.hub.neighbors, longer}, entry);
    sums.write(team, pair, *this);
  }

  TEAM_FN static int search_steps(Row row) { return 1 + highest_bit(row.size() >> 3 | 1); }

  // On a large graph a CPU would wait for memory twice per end, first for the row's start and then for its entries.
  template <bool kValues> TEAM_FN void look_ahead(const Rows& rows, const i32* ends, i64 pair) const {
    if (GPU_TEAMS || pair + 16 >= n_pairs) return;
    prefetch(rows.start + ends[pair + 16]);
    const i32 first = rows.start[ends[pair + 8]];
    prefetch(rows.neighbors + first);
    if (kValues) prefetch(rows.neighbors + first + 15), prefetch(rows.values + first), prefetch(rows.values + first + 8);
  }
};
