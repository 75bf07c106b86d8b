// For each source, the k targets with the greatest sums over paths, in the order of the tie rule. A target
// must also reach the source's threshold. List i is written at k * i. A task is a source.
//
// path_step.cuh defines the sums, and path_search.cuh has the method. Use this kernel where k is at most
// about a thousand, since ranking takes k * k steps.
#include "topk/search_source.cuh"

struct BestSums : SearchArguments {
  TEAM_FN void run(Team& team, i64 task) const { search_source(*this, team, task); }

  TEAM_FN bool is_output_full(const Team&) const { return false; }

  template <bool kIsReal> TEAM_FN i32 write_few(const Team&, SourceSearch search) const {
    const i64 first = lists.start[search.list] = k * search.list;
    if (step.is_undirected && step.graph.degree(search.source) == 1 && !step.filter.excluded.start)
      return write_leaf(search, lists.targets + first, lists.sums + first);
    return sum_few_paths<kIsReal>(step, search, k, tolerance, lists.targets + first, lists.sums + first);
  }

  TEAM_FN i32 write(const Team& team, i64 list, const Shortlist& found, double unit, double* workspace) const {
    const i64 first = k * list;
    if (team.leads()) lists.start[list] = first;
    i32* targets = lists.targets + first;
    double* sums = lists.sums + first;
    if (step.graph.values ? rank_few<true>(found.nodes, found.scores, found.size, k, tolerance, targets, sums, unit)
                          : rank_few<false>(found.nodes, found.scores, found.size, k, tolerance, targets, sums, unit))
      return lesser<i32>(found.size, k);
    const i32 count = found.rank(team, k, tolerance, workspace, targets, sums, unit);
    return count == Shortlist::kNoOrder ? kUndecided : count;
  }

  // All the targets of a source with one neighbour tie, so its list is the start of that neighbour's row.
  TEAM_FN i32 write_leaf(SourceSearch search, i32* targets, double* sums) const {
    const i32 middle = step.graph.neighbors[step.graph.start[search.source]];
    const double sum = step.factor_of(middle);
    if (search.first > 0 || sum <= 0 || sum < search.threshold) return kNeedsSearch;
    const i32* row = step.graph.neighbors + step.graph.start[middle];
    const i32 count = lesser<i32>(step.graph.degree(middle) - 1, k);
    for (i32 i = 0; i < count; ++i) targets[i] = row[i + (row[i] >= search.source)], sums[i] = sum;
    return count;
  }
};
KERNEL(BestSums)
