// Walks or simple paths of 2, 3 and 4 links between given pairs, without forming A². With `weights`,
// also the sums over them of the product of their inner nodes' weights.
//
// A task is a source a and some of its pairs (a, b). Call a walk a-u-w-v-b.
//   1. Expand: tally the walks a-u-w by their end w.
//   2. For each v next to any b, once: extend the tally by a step, to the walks a-u-w-v.
//   3. Gather: each b sums, over its neighbours v, the tally (3 links) and the extension (4 links).
// A hub's long row would be read again for nearly every source. So where there are many pairs, the
// walks through a hub u or v are looked up in the hubs' own rows of A² (hub_walks.cu) instead.
//
// Simple paths are the walks less those that turn back, all of which pass a common neighbour. A linked
// pair is then a task alone, and does not take its own link: subtracting the walks that did would
// cancel away the digits of the small sum that is left.
#include "tally.cuh"

template <bool kWeighted> struct Workspace {
  Slots slots;
  Cell<kWeighted>* tally;
  Walked<kWeighted>* extension;  // of each node in `listed`
  i32* listed;                   // the v of step 2
  u32* notes;                    // per slot: the flags below, and above them the position in `listed`
  i32* near_hubs;                // the hubs among a's neighbours
  i32 n_listed, n_near_hubs;

  static constexpr u32 kNextToSource = 1, kListed = 2, kFlagBits = 2;

  // gpulink/counts/walks.py sizes the scratch to match.
  TEAM_FN Workspace(char* bytes, i64 n_slots, bool hashed) : n_listed(0), n_near_hubs(0) {
    extension = (Walked<kWeighted>*)bytes;
    tally = (Cell<kWeighted>*)(extension + n_slots);
    listed = (i32*)(tally + n_slots);
    notes = (u32*)(listed + n_slots);
    i32* keys = (i32*)(notes + n_slots);
    slots = {u32(n_slots - 1), hashed ? keys : nullptr};
    near_hubs = keys + n_slots;
  }
};

struct Walks {
  const i32* row_start;
  const i32* neighbors;
  const double* weights;
  const double* weight_around;  // each node's sum of its neighbours' weights; for weighted simple paths
  i64 length;
  i64 simple;
  const i32* a;
  const i32* b;
  const i64* plan;
  const i64* task_start;
  const i64* tasks;        // which of them this launch runs; null: all
  const i64* task_slots;   // a power of two, at least twice the nodes that a task meets; null: n_slots
  i64 n_slots;             // a power of two, at least the largest member's nodes
  i64 hub_degree;
  const i32* hub_number;
  const void* hub_table;
  i64 hub_row_length;
  i64 n_pairs;
  i64* counts;             // a row per length from 2
  double* sums;            // likewise

  TEAM_FN void run(Team& team, i64 position) const {
    const i64 task = tasks ? tasks[position] : position;
    if (weights) run_task<true>(team, task);
    else run_task<false>(team, task);
  }

  struct Source {
    i32 node;
    i32 barred;  // the b of a linked pair, or -1
    Row row;
    i64 begin, end;  // in the plan
    i64 hub_degree;
    TEAM_FN bool is_hub(Row other) const { return other.size() >= hub_degree; }
  };

  TEAM_FN Row row_of(i32 node) const { return Row(row_start, node); }
  TEAM_FN i32 target(i64 at) const { return PlannedPair{plan[at]}.target(a, b); }
  template <bool kWeighted> TEAM_FN double weight(i32 node) const { return kWeighted ? weights[node] : 0; }

  template <bool kWeighted> TEAM_FN Walked<kWeighted> two_steps(i32 hub, i32 node) const {
    return ((const Cell<kWeighted>*)hub_table)[hub_number[hub] * hub_row_length + (node & (n_slots - 1))].read();
  }

  template <bool kWeighted> TEAM_FN void run_task(Team& team, i64 task) const {
    const i64 begin = task_start[task], end = task_start[task + 1];
    const PlannedPair first{plan[begin]};
    Source source{first.source(), -1, row_of(first.source()), begin, end, hub_degree};
    if (first.flag()) source.barred = target(begin), source.hub_degree = 1ll << 31;  // the table has the link in it
    const i64 slots = task_slots ? task_slots[task] : n_slots;
    Workspace<kWeighted> work(team.scratch<char>(), slots, slots < n_slots);
    const i64 tallied = expand(team, source, work);
    if (length == 4) {
      list_gathering_nodes(team, source, work);
      extend(team, source, work);
    }
    gather(team, source, work);
    clear(team, source, work, tallied);
  }

  // visit(lanes, u, u's row) for a's neighbours whose walks are tallied.
  template <class Visit> TEAM_FN void each_middle(Team& team, const Source& source, Visit visit) const {
    const auto steps = [&](i64 entry) {
      const Row row = row_of(neighbors[entry]);
      return source.is_hub(row) ? 0 : row.size();
    };
    share_out(team, source.row.begin, source.row.end, steps, [&](const auto& lanes, i64 entry) {
      const i32 u = neighbors[entry];
      if (!source.is_hub(row_of(u)) && u != source.barred) visit(lanes, u, row_of(u));
    });
  }

  // Returns the number of walks that this lane had tallied.
  template <bool kWeighted> TEAM_FN i64 expand(Team& team, const Source& source, Workspace<kWeighted>& work) const {
    i64 tallied = 0;
    for (i64 entry : team.rounds(source.row.begin, source.row.end)) {
      const i32 u = entry < source.row.end ? neighbors[entry] : source.barred;
      bool hub = false;
      if (u != source.barred) {
        const Row row = row_of(u);
        prefetch(neighbors + row.begin);
        work.notes[work.slots.insert(u)] = work.kNextToSource;
        hub = source.is_hub(row);
        tallied += hub ? 0 : row.size();
      }
      if (!hub_table) continue;
      i32 found;
      const i32 before = team.scan(i32(hub), found);
      if (hub) work.near_hubs[work.n_near_hubs + before] = u;
      work.n_near_hubs += found;
    }
    each_middle(team, source, [&](const auto& lanes, i32 u, Row row) {
      step_from(lanes, neighbors, row, weight<kWeighted>(u), work.slots, work.tally);
    });
    if (team.leads()) *team.shared<i32>() = 0;
    team.sync();
    return tallied;
  }

  // visit(lanes, position in the plan, b's row) for the task's pairs.
  template <class Visit> TEAM_FN void each_pair(Team& team, const Source& source, Visit visit) const {
    share_out(team, source.begin, source.end, [&](i64 at) { return row_of(target(at)).size(); },
              [&](const auto& lanes, i64 at) { visit(lanes, at, row_of(target(at))); });
  }

  template <bool kWeighted>
  TEAM_FN void list_gathering_nodes(Team& team, const Source& source, Workspace<kWeighted>& work) const {
    i32* n_listed = team.shared<i32>();
    each_pair(team, source, [&](const auto& lanes, i64, Row row) {
      for (i64 entry : lanes.each(row.begin, row.end)) {
        const i32 v = neighbors[entry];
        u32* note = work.notes + work.slots.insert(v);
        if (atomic_or(note, work.kListed) & work.kListed) continue;
        const i32 position = atomic_add(n_listed, 1);
        work.listed[position] = v;
        atomic_or(note, u32(position) << work.kFlagBits);
        prefetch(neighbors + row_start[v]);
      }
    });
    team.sync();
    work.n_listed = *n_listed;
  }

  // The walks a-u-w-node whose u is a hub.
  template <bool kWeighted, class Lanes>
  TEAM_FN Walked<kWeighted> by_near_hubs(const Lanes& lanes, const Workspace<kWeighted>& work, i32 node) const {
    return sum_over<Walked<kWeighted>>(lanes, 0, work.n_near_hubs, [&](i64 i) {
      return two_steps<kWeighted>(work.near_hubs[i], node).through(weight<kWeighted>(work.near_hubs[i]));
    });
  }

  template <bool kWeighted> TEAM_FN void extend(Team& team, const Source& source, Workspace<kWeighted>& work) const {
    using Sum = Walked<kWeighted>;
    const auto steps = [&](i64 position) {
      const Row row = row_of(work.listed[position]);
      return source.is_hub(row) ? source.row.size() : row.size();
    };
    share_out(team, 0, work.n_listed, steps, [&](const auto& lanes, i64 position) {
      const i32 v = work.listed[position];
      const Row row = row_of(v);
      Sum walks;
      if (source.is_hub(row)) {
        walks = sum_over<Sum>(lanes, source.row.begin, source.row.end, [&](i64 entry) {
          const i32 u = neighbors[entry];
          return two_steps<kWeighted>(v, u).through(weight<kWeighted>(u));
        });
      } else {
        walks = sum_over<Sum>(lanes, row.begin, row.end, [&](i64 entry) {
          const i32 w = neighbors[entry];
          return work.tally[work.slots.find(w)].read().through(weight<kWeighted>(w));
        });
        walks += by_near_hubs(lanes, work, v);
      }
      walks = walks.total(lanes);
      if (lanes.leads()) work.extension[position] = walks;
    });
    team.sync();
  }

  template <bool kWeighted> struct ByLength {
    Walked<kWeighted> two, three, four;
    TEAM_FN void operator+=(const ByLength& other) { two += other.two, three += other.three, four += other.four; }
  };

  // Of the walks a-u-w-v through a common neighbour v, those with w = a, w = b or u = v. The second
  // kind is counted from its other side, as the walks a-v-b-u-b, which comes to the same sum.
  template <bool kWeighted> TEAM_FN Walked<kWeighted> turning_back(const Source& source, i32 b, i32 v) const {
    const bool linked = source.barred >= 0;
    const i64 count = i64(source.row.size()) + row_of(b).size() - 2 * linked + row_of(v).size() - 2;
    if (!kWeighted) return {count, 0};
    const double of_a = weights[source.node], of_b = weights[b];
    const double at_ends = of_a * (weight_around[source.node] - linked * of_b) + of_b * (weight_around[b] - linked * of_a);
    return {count, at_ends + weights[v] * (weight_around[v] - of_a - of_b)};
  }

  template <bool kWeighted> TEAM_FN void gather(Team& team, const Source& source, Workspace<kWeighted>& work) const {
    using Sum = Walked<kWeighted>;
    each_pair(team, source, [&](const auto& lanes, i64 at, Row row) {
      const i32 b = target(at), barred = source.barred < 0 ? -1 : source.node;
      auto walks = sum_over<ByLength<kWeighted>>(lanes, row.begin, row.end, [&](i64 entry) {
        const i32 v = neighbors[entry];
        if (v == barred) return ByLength<kWeighted>{};
        const u32 slot = work.slots.find(v), note = work.notes[slot];
        const bool common = note & work.kNextToSource;
        Sum four = length == 4 ? work.extension[note >> work.kFlagBits] : Sum{};
        if (simple && length == 4 && common) {
          const Sum excess = turning_back<kWeighted>(source, b, v);
          four += {-excess.count, -excess.weight};
        }
        const double x = weight<kWeighted>(v);
        return ByLength<kWeighted>{Sum{common, double(common)}.through(x), work.tally[slot].read().through(x), four.through(x)};
      });
      walks.three += by_near_hubs(lanes, work, b);
      const i64 pair = PlannedPair{plan[at]}.pair();
      write(lanes, pair, walks.two);
      write(lanes, pair + n_pairs, walks.three);
      if (length == 4) write(lanes, pair + 2 * n_pairs, walks.four);
    });
    team.sync();
  }

  template <bool kWeighted, class Lanes> TEAM_FN void write(const Lanes& lanes, i64 at, Walked<kWeighted> walks) const {
    walks = walks.total(lanes);
    if (!lanes.leads()) return;
    counts[at] = walks.count;
    if (kWeighted) sums[at] = walks.count ? walks.weight : 0;
  }

  template <bool kWeighted>
  TEAM_FN void clear(Team& team, const Source& source, Workspace<kWeighted>& work, i64 tallied) const {
    // On a GPU the slots are in proportion to the work. On the CPU a sweep clears a cache line in
    // about the time that retracing a walk clears one cell.
    const i64 slots = work.slots.mask + 1ll;
    if (GPU_TEAMS || slots * i64(sizeof(Cell<kWeighted>)) < 64 * tallied) {
      for (i64 slot : team.each(0, slots)) work.tally[slot] = {};
    } else {
      each_middle(team, source, [&](const auto&, i32, Row row) {
        for (i64 entry = row.begin; entry < row.end; ++entry) work.tally[work.slots.find(neighbors[entry])] = {};
      });
    }
    if (GPU_TEAMS) {
      for (i64 slot : team.each(0, slots)) work.notes[slot] = 0;
      for (i64 slot : team.each(0, work.slots.hashed() ? slots : 0)) work.slots.keys[slot] = 0;
    } else {
      for (i64 entry = source.row.begin; entry < source.row.end; ++entry) work.notes[work.slots.find(neighbors[entry])] = 0;
      for (i64 position = 0; position < work.n_listed; ++position) work.notes[work.slots.find(work.listed[position])] = 0;
    }
    for (i64 position : team.each(0, work.n_listed)) work.listed[position] = 0, work.extension[position] = {};
    for (i64 i : team.each(0, work.n_near_hubs)) work.near_hubs[i] = 0;
  }
};
KERNEL(Walks)
