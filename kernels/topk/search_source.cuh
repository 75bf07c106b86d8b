// One task of either top-k kernel: choose a method for the source, search, and hand over what was found.
//
// A Kernel inherits SearchArguments, and says how a list is written:
//   write(team, list, found, unit, workspace)   writes `found`, whose scores are in `unit`s; returns its count
//   write_few<kIsReal>(team, search)            the same for few paths, on the CPU; it may return kNeedsSearch
//   is_output_full(team)                        whether searching is pointless because nothing more fits
#pragma once

#include "simd/few_paths.cuh"
#include "topk/path_search.cuh"

struct SearchArguments {
  PathStep step;
  SearchTasks tasks;
  SearchMemory memory;
  i64 variant;  // 0 puts a GPU's table on the chip, and 1 in main memory. 2 is for links with values.
  i64 k;  // If above 0, a target may be left out once k others of its source outrank it.
  double tolerance;  // The relative difference within which sums tie.
  SumLists lists;
};

// Asking whether the output is full touches a counter that all teams share, so only long searches ask.
constexpr i32 kPathsOfLongSearch = 4096;

// Returns the list's count.
template <class Table, class Kernel> TEAM_FN i32 fill_list(const Kernel& kernel, const Team& team, SourceSearch task) {
  const PathStep& step = kernel.step;
  const TargetFilter& filter = step.filter;
  if (!GPU_TEAMS && !step.via.targets && !filter.roles && filter.neighbors == TargetFilter::kExcluded) {
    if (const i32 count = kernel.template write_few<Table::kIsReal>(team, task); count != kNeedsSearch) return count;
  }
  // A hub's own neighbours would fill a small hash table many times over, so leave it to a larger team.
  const bool small_table = GPU_TEAMS && Table::kListsOnChip && kernel.memory.slots < step.n_nodes;
  if (small_table && step.known.degree(task.source) > kernel.memory.capacity * team.size() / 8) return kUndecided;

  PathSearch<Kernel, Table> search(kernel, team, task);
  if (search.paths > kPathsOfLongSearch && kernel.is_output_full(team)) return kOutputFull;
  const double unit = search.scale.unit();
  const bool decided = search.run(task.threshold, task.first, task.stop) && search.is_precise(task.threshold);
  const i32 count = decided ? kernel.write(team, task.list, search.list, unit, search.workspace) : kUndecided;
  search.zero_scratch();
  return count;
}

template <class Kernel> TEAM_FN void search_source(const Kernel& kernel, const Team& team, i64 task) {
  with_variant<3>(kernel.variant, [&](auto variant) {
    const SourceSearch search = kernel.tasks.at(task, kernel.step, kernel.lists.sources);
    constexpr int kVariant = decltype(variant)::value;
    i32 count = kUndecided;
    if constexpr (kVariant == 2) count = fill_list<RealSums>(kernel, team, search);
    else if constexpr (kVariant == 0 || GPU_TEAMS) count = fill_list<SumTable<kVariant == 0>>(kernel, team, search);
    if (team.leads()) kernel.lists.count[search.list] = count;
  });
}
