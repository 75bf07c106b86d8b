// Finds the distances of given pairs. Every pair must have a path, and a task's pairs must be sorted by target.
//
// A task is a breadth-first search from 64 sources at once, with a bit for each, which stops when all its pairs are
// found. It visits only the frontier, so it never costs more than 64 searches. In a small world the frontiers
// coincide, and it costs little more than one.
#include "lib/rows.cuh"
#include "runtime/team_arrays.cuh"

struct SearchDistances {
  Rows graph;
  const i32* sources;
  const i64* pair_start;  // For each task.
  const i32* slot;  // For each pair, its source's position in `sources`.
  const i32* target;
  i32* distance;
  i64 n_sources;
  i64 n_nodes;
  Scratch<u64> seen;      // For each node, the searches that have reached it,
  Scratch<u64> arrived;   // those that reached it at the last level,
  Scratch<u64> arriving;  // and those that reach it at this level.
  Scratch<i32> frontier;
  Scratch<i32> next_frontier;
  Scratch<i32> first_pair;  // For each node, 1 + the offset in the task of the first pair with that target, or 0.
  OnChip<i32> counter;

  // The arrays above. Those for the last level and for this one swap places after each level.
  struct State {
    u64 *seen, *arrived, *arriving;
    i32 *frontier, *next_frontier, *first_pair;
  };

  TEAM_FN void run(Team& team, i64 task) const {
    State state{seen.of(team, n_nodes),     arrived.of(team, n_nodes),       arriving.of(team, n_nodes),
                frontier.of(team, n_nodes), next_frontier.of(team, n_nodes), first_pair.of(team, n_nodes)};
    i32* n_next = counter.of(team, 1);
    const i64 first = pair_start[task], last = pair_start[task + 1];
    for (i64 pair : team.each(first, last))
      if (pair == first || target[pair] != target[pair - 1]) state.first_pair[target[pair]] = i32(pair - first + 1);
    i32 n_frontier = i32(lesser<i64>(64, n_sources - 64 * task));
    for (i64 bit : team.each(0, n_frontier)) {
      const i32 source = state.frontier[bit] = sources[64 * task + bit];
      state.seen[source] = state.arrived[source] = u64(1) << bit;
    }
    for (i64 level = 1, waiting = last - first; waiting > 0 && n_frontier > 0; ++level) {
      if (team.leads()) *n_next = 0;
      team.sync();
      expand(team, state, n_frontier, n_next);
      team.sync();
      for (i64 i : team.each(0, n_frontier)) state.arrived[state.frontier[i]] = 0;
      n_frontier = *n_next;
      waiting -= team.sum(record(team, state, n_frontier, first, last, i32(level)));
      state = {state.seen, state.arriving, state.arrived, state.next_frontier, state.frontier, state.first_pair};
      team.sync();
    }
    seen.clear(team), arrived.clear(team), arriving.clear(team);
    frontier.clear(team), next_frontier.clear(team), first_pair.clear(team);
  }

  TEAM_FN void expand(Team& team, const State& state, i32 n_frontier, i32* n_next) const {
    for (i64 i : team.each_group(0, n_frontier)) {
      const i32 node = state.frontier[i];
      const u64 searches = state.arrived[node];
      for (i64 entry : team.group().each(graph.start[node], graph.start[node + 1])) {
        const i32 next = graph.neighbors[entry];
        const u64 fresh = searches & ~state.seen[next];
        if (fresh && !atomic_or(&state.arriving[next], fresh)) state.next_frontier[atomic_add(n_next, 1)] = next;
      }
    }
  }

  // Marks the new frontier as seen, and returns how many pairs this lane found on it.
  TEAM_FN i64 record(Team& team, const State& state, i32 n_frontier, i64 first, i64 last, i32 level) const {
    i64 found = 0;
    for (i64 i : team.each(0, n_frontier)) {
      const i32 node = state.next_frontier[i];
      const u64 searches = state.arriving[node];
      state.seen[node] |= searches;
      if (!state.first_pair[node]) continue;
      for (i64 pair = first + state.first_pair[node] - 1; pair < last && target[pair] == node; ++pair)
        if (searches >> (slot[pair] & 63) & 1) distance[pair] = level, ++found;
    }
    return found;
  }
};
KERNEL(SearchDistances)
