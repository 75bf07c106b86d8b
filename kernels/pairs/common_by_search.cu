// Common neighbours of the pairs that have few to look for: each entry of the shorter row is searched
// for in the longer. A task is a pair, and its team a few lanes, so most pairs of a sparse graph are
// done here, in the caller's order. A dearer pair gets a key in `deferred`, for common_by_marks.cu;
// the others get -1.
#include "lib/rows.cuh"
#include "pairs/common_sums.cuh"

struct CommonBySearch {
  Rows graph;
  const double* weights;
  i64 variant;  // the number of weights
  const i32* a;
  const i32* b;
  i64 n_pairs;
  i64 most_steps;
  i64* deferred;
  i64* counts;
  double* first_sums;
  double* second_sums;

  TEAM_FN void run(Team& team, i64 pair) const {
    with_variant<3>(variant, [&](auto n_weights) { count<decltype(n_weights)::value>(team, pair); });
  }

  template <int kWeights> TEAM_FN void count(Team& team, i64 pair) const {
    look_ahead(pair);
    const i32 u = a[pair], v = b[pair];
    const bool u_is_hub = graph.row(u).size() >= graph.row(v).size();
    const i32 hub = u_is_hub ? u : v;
    const Row longer = graph.row(hub), shorter = graph.row(u ^ v ^ hub);
    CommonSums<kWeights> sums{};
    const bool compared = longer.size() > 4 && compare_short_rows(graph.neighbors, shorter, longer, [&](i32 node) {
      sums += CommonSums<kWeights>::of(true, node, weights);
    });
    const bool dear = !compared && i64(shorter.size()) * search_steps(longer) > most_steps;
    if (team.leads()) deferred[pair] = dear ? PlannedPair::pack(hub, false, pair) : -1;
    if (dear) return;
    for (i64 entry : team.each(shorter.begin, compared ? shorter.begin : shorter.end)) {
      const i32 node = graph.neighbors[entry];
      sums += CommonSums<kWeights>::of(row_holds(graph.neighbors, longer, node), node, weights);
    }
    sums.write(team, pair, counts, first_sums, second_sums);
  }

  TEAM_FN static int search_steps(Row row) { return 1 + highest_bit(row.size() >> 3 | 1); }

  // On a large graph a CPU would wait for memory twice per end: for the row's start, then its entries.
  TEAM_FN void look_ahead(i64 pair) const {
    if (GPU_TEAMS || pair + 16 >= n_pairs) return;
    prefetch(graph.start + a[pair + 16]);
    prefetch(graph.start + b[pair + 16]);
    prefetch(graph.neighbors + graph.start[a[pair + 8]]);
    prefetch(graph.neighbors + graph.start[b[pair + 8]]);
  }
};
KERNEL(CommonBySearch)
