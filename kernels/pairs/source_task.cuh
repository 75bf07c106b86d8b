// The part of a task that walks_by_marks.cu, walks_by_tally.cu and three_step_sums.cu share. A task is one source a
// and some of its pairs (a, b).
//
// Every walk ends with a step from a neighbour v of b. So the task lists each such v once, the kernel
// counts the walks from a to each v, and each b then sums those counts over its own neighbours.
//
// For simple paths, a linked pair is a task of its own, which leaves out the pair's link. Subtracting the walks
// along that link afterwards would cancel most digits of the small sum that remains.
#pragma once

#include "runtime/team_arrays.cuh"
#include "pairs/tally.cuh"

struct WalkArguments {
  Rows graph;
  const i32* node_start;
  i64 n_members;
  const double* factors;
  const i32* a;
  const i32* b;
  i64 n_pairs;
  const i64* plan;        // The sorted keys of plan_walks.cu.
  const i64* task_start;
  const i64* tasks;       // The tasks that this launch runs, or null for all.
  const i64* mark_slots;  // For each task, the size of its hash table of marks. Null means n_slots, unhashed.
  i64 n_slots;            // A power of two, at least the number of nodes in the largest member.
  i64* counts;            // A row for each length from 2.
  double* sums;           // Likewise.
  Scratch<u32> marks;
  Scratch<i32> listed;
  Scratch<i32> mark_keys;

  TEAM_FN const Rows& target_rows() const { return graph; }  // A kernel may take b's row from another matrix.
};

// `args` is the kernel's struct. Its arrays lie at the same offsets for all the tasks of a launch, so that a GPU's
// lanes need no registers for their addresses.
template <bool kFactors, class Kernel> struct SourceTask {
  using Sum = Walked<kFactors>;
  static constexpr u32 kNextToSource = 1, kListed = 2, kFlagBits = 2;

  const Kernel& args;
  Team& team;
  i32 begin, end;  // The task's stretch of the plan.
  i32 a;
  i32 excluded;  // The b of a linked pair, or -1.
  Row row;
  i32 member;
  NodeSlots slots;
  u32* marks;  // For each slot, the flags above, and in the higher bits the node's position in `listed`.
  i32* listed;
  i32 n_listed;

  TEAM_FN SourceTask(const Kernel& args, Team& team, i64 task)
      : args(args), team(team), begin(args.task_start[task]), end(args.task_start[task + 1]),
        a(PlannedPair{args.plan[begin]}.source()), excluded(PlannedPair{args.plan[begin]}.flag() ? target(begin) : -1),
        row(row_of(a)), member(lower_bound(args.node_start, 0ll, args.n_members, a + 1) - 1) {
    const i64 n_marks = args.mark_slots ? args.mark_slots[task] : args.n_slots;
    marks = args.marks.of(team, n_marks);
    listed = args.listed.of(team, n_marks);
    const i32 n_hashed = n_marks < args.n_slots ? n_marks : 0;
    slots = {{args.mark_keys.of(team, n_hashed), n_hashed}, args.node_start[member]};
    mark_neighbors();
    list_last_nodes();
  }

  TEAM_FN Row row_of(i32 node) const { return args.graph.row(node); }
  TEAM_FN i32 target(i64 at) const { return PlannedPair{args.plan[at]}.target(args.a, args.b); }
  TEAM_FN double factor(i32 node) const { return kFactors ? args.factors[node] : 0; }
  TEAM_FN bool next_to_source(i32 node) const { return marks[slots.find(node)] & kNextToSource; }
  TEAM_FN Sum one_step_from(i32 node, bool exists) const { return Sum{exists, double(exists)}.through(factor(node)); }

  // Calls visit(lanes, position in the plan, b's row) for the task's pairs.
  template <class Visit> TEAM_FN void each_pair(Visit visit) const {
    share_out(team, begin, end, [&](i64 at) { return args.target_rows().degree(target(at)); },
              [&](const auto& lanes, i64 at) { visit(lanes, at, args.target_rows().row(target(at))); });
  }

  TEAM_FN void mark_neighbors() {
    for (i64 entry : team.each(row.begin, row.end))
      if (args.graph.neighbors[entry] != excluded) marks[slots.insert(args.graph.neighbors[entry])] = kNextToSource;
    if (team.leads()) *args.counter.of(team, 1) = 0;
    team.sync();
  }

  TEAM_FN void list_last_nodes() {
    i32* count = args.counter.of(team, 1);
    each_pair([&](const auto& lanes, i64, Row last) {
      for (i64 entry : lanes.each(last.begin, last.end)) {
        const i32 v = args.target_rows().neighbors[entry];
        u32* mark = marks + slots.insert(v);
        if ((excluded >= 0 && v == a) || atomic_or(mark, kListed) & kListed) continue;
        const i32 position = atomic_add(count, 1);
        listed[position] = v;
        atomic_or(mark, u32(position) << kFlagBits);
        prefetch(args.graph.neighbors + args.graph.start[v]);
      }
    });
    team.sync();
    n_listed = *count;
  }

  // Returns this lane's share of the sum of term(v, v's position in `listed`, whether v is next to a) over b's row.
  template <class Total, class Lanes, class Term>
  TEAM_FN Total sum_last_steps(const Lanes& lanes, Row last, Term term) const {
    return sum_over<Total>(lanes, last.begin, last.end, [&](i64 entry) {
      const i32 v = args.graph.neighbors[entry];
      const u32 mark = marks[slots.find(v)];
      return mark & kListed ? term(v, mark >> kFlagBits, bool(mark & kNextToSource)) : Total{};
    });
  }

  template <class Lanes> TEAM_FN void write(const Lanes& lanes, i64 at, int links, Sum walks) const {
    walks = walks.total(lanes);
    if (!lanes.leads()) return;
    const i64 cell = (links - 2) * args.n_pairs + PlannedPair{args.plan[at]}.pair();
    args.counts[cell] = walks.count;
    if (kFactors) args.sums[cell] = walks.count ? walks.sum : 0;
  }

  // Zeroes the marks and the list. All lanes must have finished reading them.
  TEAM_FN void clear() {
    if (slots.hashed()) {
      for (i64 slot : team.each(0, slots.hash.capacity)) marks[slot] = 0, slots.hash.empty_slot(slot);
    } else {
      for (i64 entry : team.each(row.begin, row.end)) marks[slots.find(args.graph.neighbors[entry])] = 0;
      team.sync();
    }
    for (i64 position : team.each(0, n_listed)) {
      if (!slots.hashed()) marks[slots.find(listed[position])] = 0;
      listed[position] = 0;
    }
  }
};
