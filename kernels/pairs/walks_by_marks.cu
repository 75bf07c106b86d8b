// Counts the walks, or the simple paths, of 2 and 3 links between given pairs. With `factors`, it also sums over
// them the product of their inner nodes' factors.
//
// The walks a-u-v are the common neighbours of a and v. For each listed v (see source_task.cuh) they are found by one
// pass over v's row, or by searching that row if v is a hub. This pays where a source has few pairs, because it
// never visits all the nodes two steps from a.
#define SHORT_OF_REGISTERS
#include "pairs/source_task.cuh"

struct WalksByMarks : WalkArguments {
  i64 variant;  // 1 with factors, and 0 without.
  OnChip<i32> counter;
  Scratch<WalkedWithFactors> walks_through;  // For each listed v, the walks a-u-v.

  TEAM_FN void run(Team& team, i64 position) const {
    const i64 task = tasks ? tasks[position] : position;
    with_variant<2>(variant, [&](auto with_factors) { count<decltype(with_factors)::value>(team, task); });
  }

  template <bool kFactors> struct ByLength {
    Walked<kFactors> two, three;
    TEAM_FN void operator+=(const ByLength& other) { two += other.two, three += other.three; }
  };

  template <bool kFactors> TEAM_FN void count(Team& team, i64 task) const {
    using Sum = Walked<kFactors>;
    SourceTask<kFactors, WalksByMarks> source(*this, team, task);
    Sum* through = (Sum*)walks_through.of(team, source.n_listed);

    const i64 search_from = 16ll * source.row.size();  // A search costs about as much as reading 16 entries.
    const auto steps = [&](i64 position) {
      return lesser<i64>(source.row_of(source.listed[position]).size(), search_from);
    };
    share_out(team, 0, source.n_listed, steps, [&](const auto& lanes, i64 position) {
      const i32 v = source.listed[position];
      const Row row = source.row_of(v);
      Sum walks;
      if (row.size() > search_from) {
        walks = sum_over<Sum>(lanes, source.row.begin, source.row.end, [&](i64 entry) {
          const i32 u = graph.neighbors[entry];
          return source.one_step_from(u, u != source.excluded && contains(graph.neighbors, row.begin, row.end, u));
        });
      } else {
        walks = sum_over<Sum>(lanes, row.begin, row.end, [&](i64 entry) {
          const i32 u = graph.neighbors[entry];
          const bool found = source.next_to_source(u);
          return source.one_step_from(u & -i32(found), found);  // A miss reads node 0, which is cached.
        });
      }
      walks = walks.total(lanes);
      if (lanes.leads()) through[position] = walks.through(source.factor(v));
    });
    team.sync();

    source.each_pair([&](const auto& lanes, i64 at, Row last) {
      const auto term = [&](i32 v, u32 position, bool common) {
        return ByLength<kFactors>{source.one_step_from(v, common), through[position]};
      };
      const auto walks = source.template sum_last_steps<ByLength<kFactors>>(lanes, last, term);
      source.write(lanes, at, 2, walks.two);
      source.write(lanes, at, 3, walks.three);
    });
    team.sync();

    for (i64 position : team.each(0, source.n_listed)) through[position] = {};
    source.clear();
  }
};
KERNEL(WalksByMarks)
