// Counts each pair's common neighbours, and sums up to two node factors over them.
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
    with_variant<3>(variant, [&](auto n_factors) { count<decltype(n_factors)::value>(team, pair); });
  }

  template <int kFactors> TEAM_FN void count(Team& team, i64 pair) const {
    look_ahead(pair);
    const i32 u = a[pair], v = b[pair];
    const bool u_is_hub = graph.degree(u) >= graph.degree(v);
    const i32 hub = u_is_hub ? u : v;
    const Row longer = graph.row(hub), shorter = graph.row(u ^ v ^ hub);
    CommonSums<kFactors> sums{};
    const bool compared = longer.size() > 4 && compare_short_rows(graph.neighbors, shorter, longer, [&](i32 node) {
      sums += CommonSums<kFactors>::of(true, node, factors);
    });
    const bool defers = !compared && i64(shorter.size()) * search_steps(longer) > most_steps;
    if (team.leads()) deferred[pair] = defers ? PlannedPair::pack(hub, false, pair) : -1;
    if (defers) return;
    for (i64 entry : team.each(shorter.begin, compared ? shorter.begin : shorter.end)) {
      const i32 node = graph.neighbors[entry];
      sums += CommonSums<kFactors>::of(row_holds(graph.neighbors, longer, node), node, factors);
    }
    sums.write(team, pair, *this);
  }

  TEAM_FN static int search_steps(Row row) { return 1 + highest_bit(row.size() >> 3 | 1); }

  // On a large graph a CPU would wait for memory twice per end, first for the row's start and then for its entries.
  TEAM_FN void look_ahead(i64 pair) const {
    if (GPU_TEAMS || pair + 16 >= n_pairs) return;
    prefetch(graph.start + a[pair + 16]);
    prefetch(graph.start + b[pair + 16]);
    prefetch(graph.neighbors + graph.start[a[pair + 8]]);
    prefetch(graph.neighbors + graph.start[b[pair + 8]]);
  }
};
KERNEL(CommonBySearch)
