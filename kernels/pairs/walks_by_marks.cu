// Walks, or simple paths, of 2 and 3 links between given pairs. With `weights`, also the sums over them
// of the product of their inner nodes' weights. The walks a-u-v are the common neighbours of a and v,
// found for each listed v (source_task.cuh) by one pass over its row, or a search if it is a hub.
// It pays where a source has few pairs: it never visits the far larger two-step surroundings of a.
#include "lib/rows.cuh"
#include "pairs/source_task.cuh"

struct WalksByMarks {
  Rows graph;
  const i32* node_start;
  i64 n_members;
  const double* weights;
  i64 variant;  // 1 with weights
  const i32* a;
  const i32* b;
  i64 n_pairs;
  const i64* plan;
  const i64* task_start;
  const i64* tasks;       // which of them this launch runs; null: all
  const i64* note_slots;  // per task, a power of two above its rows' entries; null: n_slots
  i64 most_notes;         // their greatest in this launch
  i64 n_slots;            // a power of two, at least the largest member's nodes
  i64* counts;            // a row per length from 2
  double* sums;           // likewise

  TEAM_FN void run(Team& team, i64 position) const {
    const i64 task = tasks ? tasks[position] : position;
    with_variant<2>(variant, [&](auto weighted) { count<decltype(weighted)::value>(team, task); });
  }

  template <bool kWeighted> struct ByLength {
    Walked<kWeighted> two, three;
    TEAM_FN void operator+=(const ByLength& other) { two += other.two, three += other.three; }
  };

  template <bool kWeighted> TEAM_FN void count(Team& team, i64 task) const {
    using Sum = Walked<kWeighted>;
    Carver scratch{team.scratch<char>()};
    SourceTask<kWeighted, WalksByMarks> source(*this, team, task, scratch);
    Sum* through = scratch.take<Sum>(most_notes);

    const i64 search_from = 16ll * source.row.size();  // a search costs about as much as 16 entries
    const auto steps = [&](i64 position) { return lesser<i64>(source.row_of(source.listed[position]).size(), search_from); };
    share_out(team, 0, source.n_listed, steps, [&](const auto& lanes, i64 position) {
      const i32 v = source.listed[position];
      const Row row = source.row_of(v);
      Sum walks;
      if (row.size() > search_from) {
        walks = sum_over<Sum>(lanes, source.row.begin, source.row.end, [&](i64 entry) {
          const i32 u = graph.neighbors[entry];
          return source.one_step_from(u, u != source.barred && contains(graph.neighbors, row.begin, row.end, u));
        });
      } else {
        walks = sum_over<Sum>(lanes, row.begin, row.end, [&](i64 entry) {
          const i32 u = graph.neighbors[entry];
          const bool found = source.next_to_source(u);
          return source.one_step_from(u & -i32(found), found);  // a miss reads a weight that is in the cache
        });
      }
      walks = walks.total(lanes);
      if (lanes.leads()) through[position] = walks.through(source.weight(v));
    });
    team.sync();

    source.each_pair([&](const auto& lanes, i64 at, Row last) {
      const auto walks = source.template sum_last_steps<ByLength<kWeighted>>(lanes, last, [&](i32 v, u32 position, bool common) {
        return ByLength<kWeighted>{source.one_step_from(v, common), through[position]};
      });
      source.write(lanes, at, 2, walks.two);
      source.write(lanes, at, 3, walks.three);
    });
    team.sync();

    for (i64 position : team.each(0, source.n_listed)) through[position] = {};
    source.clear();
  }
};
KERNEL(WalksByMarks)
