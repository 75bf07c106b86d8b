// Adds up one of the sums of common_sums.cuh over each pair's common neighbours.
//
// Each entry of the shorter row is searched for in the longer row. A task is a pair, and its team has few lanes.
// This pays where the shorter row is short, as for most pairs of a sparse graph, because the pairs need no sorting.
// A pair that needs more than `most_steps` is left to common_by_marks.cu.
#include "pairs/common_sums.cuh"

struct CommonBySearch : CommonArguments {
  i64 n_pairs;
  i64 most_steps;
  i64* deferred;  // A sort key for each pair that is left, and -1 for the others.

  TEAM_FN void run(Team& team, i64 pair) const {
    with_sums(variant, [&](auto sums) { count(team, pair, sums); });
  }

  template <class Sums> TEAM_FN void count(Team& team, i64 pair, Sums sums) const {
    const Sides of_ends = sides<Sums>(false);
    look_ahead(pair, of_ends.hub, of_ends.other);
    const i32 u = a[pair], v = b[pair];
    const bool u_is_hub = of_ends.hub.degree(u) >= of_ends.other.degree(v);
    const i32 hub = u_is_hub ? u : v;
    const Sides rows = sides<Sums>(!u_is_hub);
    const Row longer = rows.hub.row(hub), shorter = rows.other.row(u ^ v ^ hub);
    const auto add_hit = [&](i32 hub_entry) {
      const i32 node = rows.hub.neighbors[hub_entry];
      sums += Sums::of(true, node, factors, [&] {
        return TwoValues{rows.hub.values[hub_entry], rows.other.values[entry_of(rows.other.neighbors, shorter, node)]};
      });
    };
    const bool compared =
        longer.size() > 4 && compare_short_rows(rows.other.neighbors, shorter, rows.hub.neighbors, longer, add_hit);
    const bool defers = !compared && i64(shorter.size()) * search_steps(longer) > most_steps;
    const bool in_last_rows = Sums::kTwoMatrices && !is_symmetric && !u_is_hub;
    if (team.leads()) deferred[pair] = defers ? PlannedPair::pack(hub, in_last_rows, pair) : -1;
    if (defers) return;
    for (i64 entry : team.each(shorter.begin, compared ? shorter.begin : shorter.end)) {
      const i32 node = rows.other.neighbors[entry];
      sums += Sums::of(row_holds(rows.hub.neighbors, longer, node), node, factors, [&] {
        return TwoValues{rows.hub.values[entry_of(rows.hub.neighbors, longer, node)], rows.other.values[entry]};
      });
    }
    sums.write(team, pair, *this);
  }

  TEAM_FN static int search_steps(Row row) { return 1 + highest_bit(row.size() >> 3 | 1); }

  // On a large graph a CPU would wait for memory twice per end, first for the row's start and then for its entries.
  TEAM_FN void look_ahead(i64 pair, const Rows& of_a, const Rows& of_b) const {
    if (GPU_TEAMS || pair + 16 >= n_pairs) return;
    prefetch(of_a.start + a[pair + 16]);
    prefetch(of_b.start + b[pair + 16]);
    prefetch(of_a.neighbors + of_a.start[a[pair + 8]]);
    prefetch(of_b.neighbors + of_b.start[b[pair + 8]]);
  }
};
KERNEL(CommonBySearch)
