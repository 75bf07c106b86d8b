// Computes the sums of community.cuh for pairs that share an end. A task is a source a and some of its targets b.
//
// Every node v near a gets a row of bits, which says which of a's neighbours it is linked to. The rows of b's
// neighbours are then the middle links of all paths a-u-v-b. A node's internal links are its bits in those
// rows, plus its links within its own side, which are popcounts of the link tiles of a or of b. The path sums
// are masked additions down the columns, one Strip of columns at a time.
//
// A pair with degrees k_a and k_b costs about k_a k_b / 8 cycles, whatever its number of paths. That pays
// when a source has enough targets to share the cost of its rows.
#define SHORT_OF_REGISTERS
#include "lib/fixed_point.cuh"
#include "pairs/community.cuh"
#include "pairs/link_tiles.cuh"
#include "runtime/branchless.cuh"
#include "simd/strip.cuh"

namespace community_sources {

// What all the pairs of a task share. A place is a position in a node's row of neighbours.
struct Source {
  i32 a, degree, words;
  NodeTable table;       // A tag is the node's place in a's row, plus 1. A count is twice its bit row, plus 1.
  i32* adjusted_degree;  // By place. It is 1 too high for a common neighbour of a and the target.
  CountedSum* term;      // By place: the neighbour's node factor.
  i32* n_rows;           // Row 0 stays empty, and serves the nodes that have no row.
  i32* row_node;
  CountedSum* row_sum;   // The number of a row's bits, and the sum of their terms.
  u32* rows;

  // `memory` is left at the start of the rows, so that only the rows that get used need to be cleared.
  TEAM_FN Source(Carver& memory, NodeTable table, i32 a, i32 degree, i32 max_rows)
      : a(a), degree(degree), words(words_for(degree)), table(table), adjusted_degree(memory.take<i32>(32 * words)),
        term(memory.take<CountedSum>(degree)), n_rows(memory.take<i32>(1)), row_node(memory.take<i32>(max_rows)),
        row_sum(memory.take<CountedSum>(max_rows)), rows(Carver(memory).take<u32>(i64(max_rows) * words)) {}

  TEAM_FN void set(u32 row, u32 place) const {
    add_place(rows + row * words, place, true);
    row_sum[row].add(term[place]);
  }
};

// The working arrays for one target b. They are reused for the next target.
struct Target {
  double *ratio, *inverse;         // By place in b's row: the roots of the neighbour's factors,
  i32 *links, *adjusted_degree;    // its number of links to a's neighbours, its adjusted degree,
  u32* row_start;                  // and where its bit row starts.
  u32* only_b;                     // The set of places in b's row that are in the community, but not common.
  u32 *common, *members, *only_a;  // Sets of places in a's row. The members are those in the community.

  TEAM_FN Target(Carver& memory, i32 words_a, i32 words_b)
      : ratio(memory.take<double>(32 * words_b)), inverse(memory.take<double>(32 * words_b)),
        links(memory.take<i32>(32 * words_b)), adjusted_degree(memory.take<i32>(32 * words_b)),
        row_start(memory.take<u32>(32 * words_b)), only_b(memory.take<u32>(words_b)),
        common(memory.take<u32>(words_a)), members(memory.take<u32>(words_a)), only_a(memory.take<u32>(words_a)) {}
};

TEAM_FN u32 row_of(NodeCell cell) { return cell.count >> 1; }
TEAM_FN Strip::Bits strip_of(const u32* set, i32 strip) { return ((const Strip::Bits*)set)[strip]; }
TEAM_FN i32 strips_for(i32 places) { return (places + Strip::kWidth - 1) / Strip::kWidth; }

}  // namespace community_sources
using namespace community_sources;

struct CommunitySources : CommunityArguments {
  const i32* degree;
  const i32* first_tile;
  const i32* stored_before;
  const i32* word;
  const u32* bits;
  const i32* sources;
  const i64* begins;  // Each task's range of `plan` and `targets`.
  const i64* ends;
  const i32* max_rows;
  const bool* all_rows;  // Whether all nodes two links from the source get rows, or only the targets' neighbours.
  const i64* plan;       // A PlannedPair for each target, which says where its sums go.
  const i32* targets;
  i64 variant;  // With 1 the whole team shares each pair, which suits a hub. With 0 each group takes its own pairs.
  // A Target for each group, and then the Source. A separate field for each of their arrays would spill registers.
  Scratch<char> task_memory;

  TEAM_FN i32 pair_at(i64 at) const { return PlannedPair{plan[at]}.pair(); }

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

  // Unless all nodes within reach have rows, each link is found from its end of lower degree, so that no hub's
  // neighbours are read.
  TEAM_FN void fill_rows(Team& team, const Source& source, bool all) const {
    for (i32 place : team.each_group(0, source.degree)) {
      const i64 u = graph.neighbors[graph.start[source.a] + place];
      const Row onward = all ? graph.row(u) : higher_rows[u];
      source.table.each_nonzero(team.group(), all ? graph.neighbors : higher, onward.begin, onward.end, row_of,
                                [&](u32 row) { source.set(row, place); });
    }
    if (all) return;
    for (i64 row : team.each_group(1, *source.n_rows + 1)) {
      const Row onward = higher_rows[source.row_node[row]];
      source.table.each_nonzero(team.group(), higher, onward.begin, onward.end, tag_of,
                                [&](u32 tag) { source.set(row, tag - 1); });
    }
  }

  // For each of a strip of center's neighbours, counts its links to the neighbours in the set `side`.
  TEAM_FN void count_within(Strip& counts, i32 center, i32 words, i32 strip, const u32* side) const {
    const i32 place = strip * Strip::kWidth;
    const i32* band = stored_before + first_tile[center] + place / kTileRows * words;
#pragma unroll 4
    for (i32 tile = band[0], end = band[words]; tile < end; ++tile)
      counts.count_bits(bits + i64(tile) * kTileRows + place % kTileRows, side[word[tile]]);
  }

  // Sorts both ends' neighbours into the sets of `target`. Returns whether there is a path of length 3.
  template <class Lanes>
  TEAM_FN bool find_community(const Lanes& lanes, const Source& source, const Target& target, i32 b) const {
    const i32 degree_b = degree[b];
    for (i32 i : lanes.each(0, source.words)) target.common[i] = 0;
    for (i32 i : lanes.each(0, words_for(degree_b))) target.only_b[i] = 0;
    lanes.sync();
    const NodeCell cell_b = source.table.read(b);  // If b has a tag, the pair is linked and b is in every row.
    const i32* around = graph.neighbors + graph.start[b];
    for (i32 place : lanes.each(0, degree_b)) {
      const i32 v = around[place];
      const NodeCell cell = source.table.read(v);
      const bool common = cell.tag;
      const i32 links = source.row_sum[row_of(cell)].count() - (cell_b.tag != 0);
      target.links[place] = links;
      target.adjusted_degree[place] = degree[v] - (common & uses_external);
      target.row_start[place] = row_of(cell) * source.words;
      add_place(target.common, cell.tag - common, common);
      add_place(target.only_b, place, (links > 0) & !common);
    }
    lanes.sync();
    u32 found = 0;
    for (i32 i : lanes.each(0, source.words)) {
      u32 members = 0;
#pragma unroll 8
      for (i32 place = 0; place < degree_b; ++place) members |= source.rows[target.row_start[place] + i];
      if ((cell_b.tag - 1) / 32 == u32(i)) members &= ~(1u << (cell_b.tag - 1) % 32);
      target.members[i] = members;
      target.only_a[i] = members & ~target.common[i];
      found |= members;
    }
    return lanes.any(found);
  }

  template <class Lanes>
  TEAM_FN void sum_length_2(const Lanes& lanes, const Source& source, const Target& target, i32 b, i64 pair) const {
    CommunityFactors sum{};
    for (i32 place : lanes.each(0, degree[b])) {
      const i32 v = graph.neighbors[graph.start[b] + place];
      const bool common = uses_external ? target.adjusted_degree[place] != degree[v] : source.table.read(v).tag != 0;
      if (!common) continue;
      i32 links = 0;
      for (i32 i = 0; i < source.words; ++i)
        links += popcount(source.rows[target.row_start[place] + i] & target.common[i]);
      sum += CommunityFactors::of_common(links, degree[v], uses_external);
    }
    store(lanes, ratio2, pair, lanes.sum(sum.ratio));
    store(lanes, inverse2, pair, lanes.sum(sum.inverse));
  }

  template <class Lanes>
  TEAM_FN void sum_length_3(const Lanes& lanes, const Source& source, const Target& target, i32 b, i64 pair) const {
    const i32 degree_b = degree[b];
    for (i32 strip : lanes.each(0, strips_for(degree_b))) {
      const i32 place = strip * Strip::kWidth;
      Strip side_b;
      side_b.count_from(target.links + place);
      count_within(side_b, b, words_for(degree_b), strip, target.only_b);
      side_b.write_roots(target.adjusted_degree + place, uses_external, target.ratio + place, target.inverse + place);
    }
    lanes.sync();
    CommunityFactors sum{};
    const i32 strips = strips_for(source.degree), step = 64 * lanes.size();  // Longer float sums would drift.
    for (i32 first = 0; first < strips; first += step) {
      Strip paths;
      for (i32 strip : lanes.each(first, lesser(first + step, strips))) {
        const Strip::Bits members = strip_of(target.members, strip);
        if (!members) continue;
        Strip side_a;
#pragma unroll 8
        for (i32 place = 0; place < degree_b; ++place)
          side_a.add_link(strip_of(source.rows + target.row_start[place], strip),
                          {target.ratio[place], target.inverse[place]});
        count_within(side_a, source.a, source.words, strip, target.only_a);
        paths.add_paths(side_a, members, source.adjusted_degree + strip * Strip::kWidth,
                        strip_of(target.common, strip), uses_external);
      }
      sum += paths.total();
    }
    store(lanes, ratio3, pair, lanes.sum(sum.ratio));
    store(lanes, inverse3, pair, lanes.sum(sum.inverse));
  }

  template <class Lanes> TEAM_FN void sum_factored(const Lanes& lanes, const Source& source, i32 b, i64 pair) const {
    const u32 tag_b = source.table.read(b).tag;
    const CountedSum through_b = tag_b ? source.term[tag_b - 1] : CountedSum{};
    double sum = 0;
    for (i64 entry : lanes.each(graph.start[b], graph.start[b + 1])) {
      const i32 v = graph.neighbors[entry];
      const CountedSum walks = source.row_sum[row_of(source.table.read(v))];
      if (v != source.a) sum += node_factors[v] * walks.without(through_b).value();
    }
    store(lanes, factored3, pair, lanes.sum(sum));
  }

  template <class Lanes>
  TEAM_FN void sum_pair(const Lanes& lanes, const Source& source, const Target& target, i64 at) const {
    const bool paths = find_community(lanes, source, target, targets[at]);
    if (ratio2) sum_length_2(lanes, source, target, targets[at], pair_at(at));
    if (paths) sum_length_3(lanes, source, target, targets[at], pair_at(at));
    if (paths && factored3) sum_factored(lanes, source, targets[at], pair_at(at));
    lanes.sync();
  }

  TEAM_FN void sum_task(Team& team, i64 task, bool together) const {
    const i32 a = sources[task], words = words_for(degree[a]), rows = max_rows[task] + 1;
    const i64 begin = begins[task], end = ends[task];
    const i32* around = graph.neighbors + graph.start[a];
    i32 words_b = 0;
    for (i64 at : team.each(begin, end)) words_b = greater(words_b, words_for(degree[targets[at]]));
    words_b = team.max(words_b);

    const NodeTable table(team, degree[a] + rows, table_memory, table_filter);
    Carver memory = task_memory.carver(team), own = memory;
    for (i32 lane = 0; lane < (together ? 1 : team.size()); lane += team.group().size()) {
      if (lane <= team.lane()) own = memory;
      Target(memory, words, words_b);  // Steps past one group's arrays.
    }
    const Target target(own, words, words_b);
    const Source source(memory, table, a, degree[a], rows);

    for (i32 place : team.each(0, source.degree)) {
      table.insert(around[place])->tag = place + 1;
      source.adjusted_degree[place] = degree[around[place]];
      source.term[place] = CountedSum::of(factored3 ? node_factors[around[place]] : 0);
    }
    if (all_rows[task]) give_rows_to_neighbors(team, source, around, source.degree);
    else give_rows_to_neighbors(team, source, targets + begin, end - begin);
    team.sync();
    const i32 n_rows = *source.n_rows;
    fill_rows(team, source, all_rows[task]);
    team.sync();

    if (together) for (i64 at = begin; at < end; ++at) sum_pair(team, source, target, at);
    else for (i64 at : team.each_group(begin, end)) sum_pair(team.group(), source, target, at);
    team.sync();

    table.clear(team, source.degree, [&](i64 place) { return around[place]; });
    table.clear(team, n_rows, [&](i64 row) { return source.row_node[row + 1]; });
    memory.take<u32>(i64(n_rows + 1) * words);
    u64* used = (u64*)task_memory.of(team);
    for (i64 i : team.each(0, (u64*)memory.next - used)) used[i] = 0;
  }

  TEAM_FN void run(Team& team, i64 task) const {
    if (GPU_TEAMS) with_variant<2>(variant, [&](auto together) { sum_task(team, task, together.value); });
    else sum_task(team, task, true);
  }
};
KERNEL(CommunitySources)
