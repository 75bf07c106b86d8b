// The sums of community.cuh for pairs that share an end. A task is a source a, and some of its targets b.
//
// Every node v near a gets a row of bits: which of a's neighbours it is linked to. The rows of b's
// neighbours are then the middle links of all paths a-u-v-b. A node's internal links are its bits in
// those rows, plus its links within its own side, which are popcounts of the link tiles of a or of b.
// The path sums are masked additions down the columns, a Strip of them at a time.
//
// A pair costs about k_a k_b / 8 cycles, whatever its number of paths.
#define SHORT_OF_REGISTERS
#include "lib/rows.cuh"
#include "runtime/carver.cuh"
#include "runtime/branchless.cuh"
#include "pairs/link_tiles.cuh"
#include "lib/node_table.cuh"
#include "simd/strip.cuh"
#include "lib/fixed_point.cuh"

namespace community_sources {

// A cell's tag is its node's place among a's neighbours, from 1; its count is twice its row, plus 1.
struct Source {
  i32 a, degree, words;
  NodeTable table;
  i32* room;         // of a's neighbours, by place
  CountedSum* walk;  // likewise: one walk, with its weight
  i32* n_rows;       // row 0 stays empty, for the nodes that have none
  i32* row_node;
  CountedSum* row_sum;  // the walks that a row's bits stand for
  u32* rows;

  TEAM_FN Source(Carver& scratch, NodeTable table, i32 a, i32 degree, i32 most_rows)
      : a(a), degree(degree), words(words_for(degree)), table(table), room(scratch.take<i32>(32 * words)),
        walk(scratch.take<CountedSum>(degree)), n_rows(scratch.take<i32>(1)), row_node(scratch.take<i32>(most_rows)),
        row_sum(scratch.take<CountedSum>(most_rows)), rows(scratch.take<u32>(0)) {}  // last: they grow as needed

  TEAM_FN void set(u32 row, u32 place) const {
    add_place(rows + row * words, place, true);
    row_sum[row].add(walk[place]);
  }
};

// What one pair needs: arrays over b's neighbours, then sets of places in the rows of b and of a.
struct PairSpace {
  double *ratio, *inverse;
  i32 *links, *room;
  u32 *row_at, *only_b, *common, *members, *only_a;

  TEAM_FN PairSpace(Carver& scratch, i32 words_a, i32 words_b)
      : ratio(scratch.take<double>(32 * words_b)), inverse(scratch.take<double>(32 * words_b)),
        links(scratch.take<i32>(32 * words_b)), room(scratch.take<i32>(32 * words_b)),
        row_at(scratch.take<u32>(32 * words_b)), only_b(scratch.take<u32>(words_b)),
        common(scratch.take<u32>(words_a)), members(scratch.take<u32>(words_a)), only_a(scratch.take<u32>(words_a)) {}
};

TEAM_FN u32 row_of(NodeCell cell) { return cell.count >> 1; }
TEAM_FN Strip::Bits strip_of(const u32* set, i32 strip) { return ((const Strip::Bits*)set)[strip]; }
TEAM_FN i32 strips_for(i32 places) { return (places + Strip::kWidth - 1) / Strip::kWidth; }

}  // namespace community_sources
using namespace community_sources;

struct CommunitySources {
  Rows graph;
  const i32* degree;
  const i32* higher;
  const i32* span;
  const double* node_weight;
  const i32* first_tile;
  const i32* stored_before;
  const i32* word;
  const u32* bits;
  const i32* sources;
  const i64* begins;  // each task's stretch of `targets`
  const i64* ends;
  const i32* most_rows;
  const bool* whole;  // whether all nodes two links from the source get rows, or only the targets' neighbours
  const i32* targets;
  const i64* pairs;  // where each target's sums go
  i64 n_cells;
  i64 variant;  // 1: the whole team shares each pair, as suits a hub. 0: each group takes its own pairs
  double* ratio2;
  double* inverse2;
  double* ratio3;
  double* inverse3;
  double* weighted3;

  TEAM_FN void give_rows_to_neighbors(Team& team, const Source& source, const i32* nodes, i64 count) const {
    for (i64 i : team.each_group(0, count))
      for (i64 entry : team.group().each(graph.start[nodes[i]], graph.start[nodes[i] + 1])) {
        const i32 v = graph.neighbors[entry];
        NodeCell* cell = source.table.insert(v);
        if (v == source.a || atomic_or(&cell->count, 1)) continue;
        const i32 row = atomic_add(source.n_rows, 1) + 1;
        source.row_node[row] = v;
        atomic_or(&cell->count, row << 1);
      }
  }

  // Unless `all`, each link is found from its end of lower degree, so that no hub's row is read.
  TEAM_FN void fill_rows(Team& team, const Source& source, bool all) const {
    for (i32 place : team.each_group(0, source.degree)) {
      const i64 u = graph.neighbors[graph.start[source.a] + place];
      const i32* bounds = all ? graph.start + u : span + 2 * u;
      source.table.each_nonzero(team.group(), all ? graph.neighbors : higher, bounds[0], bounds[1], row_of,
                           [&](u32 row) { source.set(row, place); });
    }
    if (all) return;
    for (i64 row : team.each_group(1, *source.n_rows + 1)) {
      const i64 v = source.row_node[row];
      source.table.each_nonzero(team.group(), higher, span[2 * v], span[2 * v + 1], tag_of,
                           [&](u32 tag) { source.set(row, tag - 1); });
    }
  }

  // Adds the links from a strip of center's neighbours to those of them that are in `side`.
  TEAM_FN void count_within(Strip& counts, i32 center, i32 words, i32 strip, const u32* side) const {
    const i32 place = strip * Strip::kWidth;
    const i32* band = stored_before + first_tile[center] + place / kTileRows * words;
#pragma unroll 4
    for (i32 tile = band[0], end = band[words]; tile < end; ++tile)
      counts.count_bits(bits + i64(tile) * kTileRows + place % kTileRows, side[word[tile]]);
  }

  // Sorts both ends' neighbours into the sets of `space`. Returns whether there is a path of length 3.
  template <class Lanes>
  TEAM_FN bool find_community(const Lanes& lanes, const Source& source, const PairSpace& space, i32 b) const {
    const i32 degree_b = degree[b];
    for (i32 i : lanes.each(0, source.words)) space.common[i] = 0;
    for (i32 i : lanes.each(0, words_for(degree_b))) space.only_b[i] = 0;
    lanes.sync();
    const NodeCell cell_b = source.table.read(b);  // with a tag, the pair is linked, and b is in every row
    const i32* around = graph.neighbors + graph.start[b];
    for (i32 place : lanes.each(0, degree_b)) {
      const i32 v = around[place];
      const NodeCell cell = source.table.read(v);
      const bool common = cell.tag;
      const i32 links = source.row_sum[row_of(cell)].count() - (cell_b.tag != 0);
      space.links[place] = links;
      space.room[place] = degree[v] - common;
      space.row_at[place] = row_of(cell) * source.words;
      add_place(space.common, cell.tag - common, common);
      add_place(space.only_b, place, (links > 0) & !common);
    }
    lanes.sync();
    u32 found = 0;
    for (i32 i : lanes.each(0, source.words)) {
      u32 members = 0;
#pragma unroll 8
      for (i32 place = 0; place < degree_b; ++place) members |= source.rows[space.row_at[place] + i];
      if ((cell_b.tag - 1) / 32 == u32(i)) members &= ~(1u << (cell_b.tag - 1) % 32);
      space.members[i] = members;
      space.only_a[i] = members & ~space.common[i];
      found |= members;
    }
    return lanes.any(found);
  }

  template <class Lanes>
  TEAM_FN void sum_length_2(const Lanes& lanes, const Source& source, const PairSpace& space, i32 b, i64 pair) const {
    Weights sum{};
    for (i32 place : lanes.each(0, degree[b])) {
      if (space.room[place] == degree[graph.neighbors[graph.start[b] + place]]) continue;
      i32 links = 0;
      for (i32 i = 0; i < source.words; ++i) links += popcount(source.rows[space.row_at[place] + i] & space.common[i]);
      sum += weights_of(links, space.room[place]);
    }
    store(lanes, ratio2, pair, lanes.sum(sum.ratio));
    store(lanes, inverse2, pair, lanes.sum(sum.inverse));
  }

  template <class Lanes>
  TEAM_FN void sum_length_3(const Lanes& lanes, const Source& source, const PairSpace& space, i32 b, i64 pair) const {
    const i32 degree_b = degree[b];
    for (i32 strip : lanes.each(0, strips_for(degree_b))) {
      const i32 place = strip * Strip::kWidth;
      Strip side_b;
      side_b.count_from(space.links + place);
      count_within(side_b, b, words_for(degree_b), strip, space.only_b);
      side_b.weigh(space.room + place, space.ratio + place, space.inverse + place);
    }
    lanes.sync();
    Weights sum{};
    const i32 strips = strips_for(source.degree), step = 64 * lanes.size();  // short enough to add up plainly
    for (i32 first = 0; first < strips; first += step) {
      Strip paths;
      for (i32 strip : lanes.each(first, lesser(first + step, strips))) {
        const Strip::Bits members = strip_of(space.members, strip);
        if (!members) continue;
        Strip side_a;
#pragma unroll 8
        for (i32 place = 0; place < degree_b; ++place)
          side_a.add_link(strip_of(source.rows + space.row_at[place], strip),
                          {space.ratio[place], space.inverse[place]});
        count_within(side_a, source.a, source.words, strip, space.only_a);
        paths.add_paths(side_a, members, source.room + strip * Strip::kWidth, strip_of(space.common, strip));
      }
      sum += paths.total();
    }
    store(lanes, ratio3, pair, lanes.sum(sum.ratio));
    store(lanes, inverse3, pair, lanes.sum(sum.inverse));
  }

  template <class Lanes> TEAM_FN void sum_weighted(const Lanes& lanes, const Source& source, i32 b, i64 pair) const {
    const u32 tag_b = source.table.read(b).tag;
    const CountedSum through_b = tag_b ? source.walk[tag_b - 1] : CountedSum{};
    double sum = 0;
    for (i64 entry : lanes.each(graph.start[b], graph.start[b + 1])) {
      const i32 v = graph.neighbors[entry];
      const CountedSum walks = source.row_sum[row_of(source.table.read(v))];
      if (v != source.a) sum += node_weight[v] * walks.without(through_b).value();
    }
    store(lanes, weighted3, pair, lanes.sum(sum));
  }

  template <class Lanes>
  TEAM_FN void sum_pair(const Lanes& lanes, const Source& source, const PairSpace& space, i64 at) const {
    const bool paths = find_community(lanes, source, space, targets[at]);
    if (ratio2) sum_length_2(lanes, source, space, targets[at], pairs[at]);
    if (paths) sum_length_3(lanes, source, space, targets[at], pairs[at]);
    if (paths && weighted3) sum_weighted(lanes, source, targets[at], pairs[at]);
    lanes.sync();
  }

  TEAM_FN void sum_task(Team& team, i64 task, bool together) const {
    const i32 a = sources[task], words = words_for(degree[a]), rows = most_rows[task] + 1;
    const i64 begin = begins[task], end = ends[task];
    const i32* around = graph.neighbors + graph.start[a];
    i32 words_b = 0;
    for (i64 at : team.each(begin, end)) words_b = greater(words_b, words_for(degree[targets[at]]));
    words_b = team.max(words_b);

    const NodeTable table(team, degree[a] + rows, n_cells);
    // gpulink/counts/community/by_source.py adds up the same sizes.
    Carver scratch{table.after<char>()}, own = scratch;
    for (i32 lane = 0; lane < (together ? 1 : team.size()); lane += team.group().size()) {
      if (lane <= team.lane()) own = scratch;
      PairSpace(scratch, words, words_b);  // steps past one group's
    }
    const PairSpace space(own, words, words_b);
    const Source source(scratch, table, a, degree[a], rows);

    for (i32 place : team.each(0, source.degree)) {
      table.insert(around[place])->tag = place + 1;
      source.room[place] = degree[around[place]];
      source.walk[place] = CountedSum::of(weighted3 ? node_weight[around[place]] : 0);
    }
    if (whole[task]) give_rows_to_neighbors(team, source, around, source.degree);
    else give_rows_to_neighbors(team, source, targets + begin, end - begin);
    team.sync();
    const i32 n_rows = *source.n_rows;
    fill_rows(team, source, whole[task]);
    team.sync();

    if (together) for (i64 at = begin; at < end; ++at) sum_pair(team, source, space, at);
    else for (i64 at : team.each_group(begin, end)) sum_pair(team.group(), source, space, at);
    team.sync();

    table.clear(team, source.degree, [&](i64 place) { return around[place]; });
    table.clear(team, n_rows, [&](i64 row) { return source.row_node[row + 1]; });
    scratch.take<u32>(i64(n_rows + 1) * words);
    for (i64 i : team.each(0, (u64*)scratch.next - table.after<u64>())) table.after<u64>()[i] = 0;
  }

  TEAM_FN void run(Team& team, i64 task) const {
    if (GPU_TEAMS) with_variant<2>(variant, [&](auto together) { sum_task(team, task, together.value); });
    else sum_task(team, task, true);
  }
};
KERNEL(CommunitySources)
