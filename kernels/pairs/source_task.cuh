// What walks_by_marks.cu and walks_by_tally.cu share. A task is one source a and some of its pairs
// (a, b). Every walk ends with a step from a neighbour v of b, so the task lists those v, once each;
// the kernel works out the walks from a to each v; and each b then sums over its own neighbours.
//
// For simple paths a linked pair is a task alone, which does not take its own link. Subtracting the
// walks that did would cancel away the digits of the small sum that is left.
#pragma once

#include "runtime/carver.cuh"
#include "pairs/tally.cuh"

// `k` is the kernel, for its arguments. gpulink/counts/walk_plan.py sizes the scratch. It is laid out alike
// for all the tasks of a launch, so that a GPU's lanes need keep no register for an array's address.
template <bool kWeighted, class Kernel> struct SourceTask {
  using Sum = Walked<kWeighted>;
  static constexpr u32 kNextToSource = 1, kListed = 2, kFlagBits = 2;

  const Kernel& k;
  Team& team;
  i32 begin, end;  // in the plan
  i32 a;
  i32 barred;  // the b of a linked pair, or -1
  Row row;
  i32 member;
  Slots slots;
  u32* notes;  // per slot: the flags above, and over them the node's position in `listed`
  i32* listed;
  i32 n_listed;

  TEAM_FN SourceTask(const Kernel& k, Team& team, i64 task, Carver& scratch)
      : k(k), team(team), begin(k.task_start[task]), end(k.task_start[task + 1]),
        a(PlannedPair{k.plan[begin]}.source()), barred(PlannedPair{k.plan[begin]}.flag() ? target(begin) : -1),
        row(row_of(a)), member(lower_bound(k.node_start, 0ll, k.n_members, a + 1) - 1) {
    const i64 n_notes = k.note_slots ? k.note_slots[task] : k.n_slots;
    notes = scratch.take<u32>(k.most_notes);
    listed = scratch.take<i32>(k.most_notes);
    slots = {scratch.take<i32>(k.most_notes), n_notes < k.n_slots ? i32(n_notes) : 0, k.node_start[member]};
    note_neighbors();
    list_last_nodes();
  }

  TEAM_FN Row row_of(i32 node) const { return k.graph.row(node); }
  TEAM_FN i32 target(i64 at) const { return PlannedPair{k.plan[at]}.target(k.a, k.b); }
  TEAM_FN double weight(i32 node) const { return kWeighted ? k.weights[node] : 0; }
  TEAM_FN bool next_to_source(i32 node) const { return notes[slots.find(node)] & kNextToSource; }
  TEAM_FN Sum one_step_from(i32 node, bool exists) const { return Sum{exists, double(exists)}.through(weight(node)); }

  // visit(lanes, position in the plan, b's row) for the task's pairs.
  template <class Visit> TEAM_FN void each_pair(Visit visit) const {
    share_out(team, begin, end, [&](i64 at) { return row_of(target(at)).size(); },
              [&](const auto& lanes, i64 at) { visit(lanes, at, row_of(target(at))); });
  }

  TEAM_FN void note_neighbors() {
    for (i64 entry : team.each(row.begin, row.end))
      if (k.graph.neighbors[entry] != barred) notes[slots.insert(k.graph.neighbors[entry])] = kNextToSource;
    if (team.leads()) *team.template shared<i32>() = 0;
    team.sync();
  }

  TEAM_FN void list_last_nodes() {
    i32* count = team.template shared<i32>();
    each_pair([&](const auto& lanes, i64, Row last) {
      for (i64 entry : lanes.each(last.begin, last.end)) {
        const i32 v = k.graph.neighbors[entry];
        u32* note = notes + slots.insert(v);
        if ((barred >= 0 && v == a) || atomic_or(note, kListed) & kListed) continue;
        const i32 position = atomic_add(count, 1);
        listed[position] = v;
        atomic_or(note, u32(position) << kFlagBits);
        prefetch(k.graph.neighbors + k.graph.start[v]);
      }
    });
    team.sync();
    n_listed = *count;
  }

  // This lane's share of the sum of term(v, v's position in `listed`, whether v is next to a) over b's row.
  template <class Total, class Lanes, class Term> TEAM_FN Total sum_last_steps(const Lanes& lanes, Row last, Term term) const {
    return sum_over<Total>(lanes, last.begin, last.end, [&](i64 entry) {
      const i32 v = k.graph.neighbors[entry];
      const u32 note = notes[slots.find(v)];
      return note & kListed ? term(v, note >> kFlagBits, bool(note & kNextToSource)) : Total{};
    });
  }

  template <class Lanes> TEAM_FN void write(const Lanes& lanes, i64 at, int links, Sum walks) const {
    walks = walks.total(lanes);
    if (!lanes.leads()) return;
    const i64 cell = (links - 2) * k.n_pairs + PlannedPair{k.plan[at]}.pair();
    k.counts[cell] = walks.count;
    if (kWeighted) k.sums[cell] = walks.count ? walks.weight : 0;
  }

  // Zeroes the notes and the list. All lanes must have finished reading them.
  TEAM_FN void clear() {
    if (slots.hashed()) {
      for (i64 slot : team.each(0, slots.n_hashed)) notes[slot] = slots.keys[slot] = 0;
    } else {
      for (i64 entry : team.each(row.begin, row.end)) notes[slots.find(k.graph.neighbors[entry])] = 0;
      team.sync();
    }
    for (i64 position : team.each(0, n_listed)) {
      if (!slots.hashed()) notes[slots.find(listed[position])] = 0;
      listed[position] = 0;
    }
  }
};
