// Sums, over the simple paths a-u-v-b of given pairs, the product of three steps' values and two nodes' factors.
//
// A task is a source and some of its pairs, as in source_task.cuh. It finds the sum over a-u-v for the nodes v, and
// each b then adds those up over its own row. With few pairs, each v that is needed pulls its sum from its own row.
// With many, each u pushes to its whole row. Values may span any range, so all sums are in floating point, and no
// two lanes ever add to one of them at the same time.
#define SHORT_OF_REGISTERS
#include "pairs/smallest_sum.cuh"
#include "pairs/source_task.cuh"

// `graph` is the first step, and `factors` are those of u. Either kind of factor may be null.
struct ThreeStepSums : WalkArguments {
  Rows middle;       // From u to v.
  Rows middle_back;  // From v to u.
  Rows last_back;    // From b to v.
  const double* last_factors;
  const double* volume;  // For each node, at least the number of entries that two steps from it read.
  i64 reads_per_tally;
  i64 variant;  // 1 if the steps have values, and 0 if none has.
  OnChip<i32> counter;
  Scratch<double> first_sums;   // By u's slot.
  Scratch<double> second_sums;  // By v's position in `listed` when pulling, and by its slot when pushing.

  // A pushed sum adds up to this many terms one by one, which is still accurate to 1e-13.
  static constexpr i32 kMostPushes = 2048;

  TEAM_FN const Rows& target_rows() const { return last_back; }

  TEAM_FN void run(Team& team, i64 position) const {
    const i64 task = tasks ? tasks[position] : position;
    with_variant<2>(variant, [&](auto has_values) {
      constexpr bool kValues = decltype(has_values)::value;
      if (pushing_pays(team, task)) push<kValues>(team, task);
      else pull<kValues>(team, task);
    });
  }

  template <bool kValues> TEAM_FN static double value(const Rows& rows, i64 entry) {
    return kValues ? rows.values[entry] : 1;
  }

  // An end's value meets its factor first, since a small value comes with a large factor.
  template <bool kValues> TEAM_FN static double end_step(const Rows& rows, i64 entry, const double* node_factors) {
    return value<kValues>(rows, entry) * (node_factors ? node_factors[rows.neighbors[entry]] : 1);
  }

  TEAM_FN i32 target(i64 at) const { return PlannedPair{plan[at]}.target(a, b); }

  TEAM_FN bool pushing_pays(Team& team, i64 task) const {
    const PlannedPair first{plan[task_start[task]]};
    const i32 degree = graph.degree(first.source());
    if (first.flag() || degree > kMostPushes || (mark_slots && mark_slots[task] < n_slots)) return false;
    double pulled = 0;
    for (i64 at : team.each(task_start[task], task_start[task + 1])) pulled += volume[target(at)];
    return reads_per_tally * (volume[first.source()] + double(degree) * (team.size() - 1)) < team.sum(pulled);
  }

  // Writes each pair's sum. second_sum(v) is the sum over a-u-v.
  template <bool kValues, class SecondSum> TEAM_FN void finish(Team& team, i64 task, SecondSum second_sum) const {
    const auto length = [&](i64 at) { return last_back.degree(target(at)); };
    share_out(team, i32(task_start[task]), i32(task_start[task + 1]), length, [&](const auto& lanes, i64 at) {
      const Row row = last_back.row(target(at));
      const double sum = lanes.sum(sum_over<double>(lanes, row.begin, row.end, [&](i64 entry) {
        return second_sum(last_back.neighbors[entry]) * end_step<kValues>(last_back, entry, last_factors);
      }));
      if (lanes.leads()) sums[PlannedPair{plan[at]}.pair()] = unless_tiny(sum);
    });
    team.sync();
  }

  template <bool kValues> TEAM_FN void push(Team& team, i64 task) const {
    const i32 source = PlannedPair{plan[task_start[task]]}.source();
    const Row row = graph.row(source);
    const u32 last_slot = n_slots - 1;
    double* by_slot = second_sums.of(team, n_slots);
    const auto each_second_step = [&](auto visit) {
      for (i32 first = row.begin; first < row.end; ++first) {
        const Row second = middle.row(graph.neighbors[first]);
        const double so_far = end_step<kValues>(graph, first, factors);
        if (first + 1 < row.end) prefetch(middle.neighbors + middle.start[graph.neighbors[first + 1]]);
        UNROLL_4
        for (Counter<i32, i32> entry = second.begin + team.lane(); entry < second.end; entry += team.size())
          visit(by_slot[middle.neighbors[entry] & last_slot], so_far, entry);
        team.sync();
      }
    };
    each_second_step([&](double& sum, double so_far, i64 entry) { sum += so_far * value<kValues>(middle, entry); });
    finish<kValues>(team, task, [&](i32 v) { return by_slot[v & last_slot]; });
    if (4 * volume[source] < n_slots) return each_second_step([](double& sum, double, i64) { sum = 0; });
    for (i64 slot : team.each(0, n_slots)) by_slot[slot] = 0;
  }

  template <bool kValues> TEAM_FN void pull(Team& team, i64 task) const {
    SourceTask<false, ThreeStepSums> source(*this, team, task);
    double* by_slot = first_sums.of(team);
    double* by_position = second_sums.of(team, source.n_listed);
    const auto set_first_sums = [&](auto sum_of) {
      for (i64 entry : team.each(source.row.begin, source.row.end)) {
        const i32 u = graph.neighbors[entry];
        if (u != source.excluded) by_slot[source.slots.find(u)] = sum_of(entry);
      }
      team.sync();
    };
    set_first_sums([&](i64 entry) { return end_step<kValues>(graph, entry, factors); });

    const i64 search_from = 16ll * source.row.size();  // A search costs about as much as reading 16 entries.
    const auto steps = [&](i64 position) {
      return lesser<i64>(middle_back.degree(source.listed[position]), search_from);
    };
    share_out(team, 0, source.n_listed, steps, [&](const auto& lanes, i64 position) {
      const Row row = middle_back.row(source.listed[position]);
      const auto term = [&](i64 entry) {
        return by_slot[source.slots.find(middle_back.neighbors[entry])] * value<kValues>(middle_back, entry);
      };
      const auto searched_term = [&](i64 first) {
        const i32 u = graph.neighbors[first], entry = lower_bound(middle_back.neighbors, row.begin, row.end, u);
        return entry < row.end && middle_back.neighbors[entry] == u ? term(entry) : 0;
      };
      const double sum = lanes.sum(row.size() > search_from
                                       ? sum_over<double>(lanes, source.row.begin, source.row.end, searched_term)
                                       : sum_over<double>(lanes, row.begin, row.end, term));
      if (lanes.leads()) by_position[position] = sum;
    });
    team.sync();

    finish<kValues>(team, task, [&](i32 v) {
      const u32 mark = source.marks[source.slots.find(v)];
      return mark & source.kListed ? by_position[mark >> source.kFlagBits] : 0;
    });
    for (i64 position : team.each(0, source.n_listed)) by_position[position] = 0;
    set_first_sums([](i64) { return 0.0; });
    source.clear();
  }
};
KERNEL(ThreeStepSums)
