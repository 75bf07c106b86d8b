// Computes the sums of community.cuh on small graphs, from the whole adjacency as a matrix of bits. A task is some
// consecutive pairs of one member of the batch. A team is one lane, since only the CPU uses this method.
//
// A pair's community goes in one list: the neighbours of a alone, then the common neighbours, then those of b alone.
// A strip of that list is looked up in a row of the matrix at once, so a community of c nodes costs about c² / 16
// steps. That pays where the pairs share few ends, and are enough to repay filling the matrix.
#include "pairs/community.cuh"
#include "simd/node_strip.cuh"

namespace community_matrix {

// One member's adjacency. Its nodes are numbered from 0, which is `first` in the batch.
struct BitMatrix {
  u32* words;
  i32 first, blocks;

  TEAM_FN u32* row(i32 node) const { return words + node * blocks * kBlockWords; }
  TEAM_FN Strip::Bits linked(const NodeStrip& strip, i32 node) const { return strip.linked(row(node), blocks); }
};

// The common neighbours are nodes[common_begin] to nodes[common_end - 1]. One that is on no path of length 3 has no
// link to the rest of the list, so it changes no sum.
struct Community {
  i32* nodes;
  i32 common_begin, common_end, size;
};

}  // namespace community_matrix
using namespace community_matrix;

struct CommunityMatrix {
  Rows graph;
  const i32* node_start;
  const double* node_factors;
  i64 uses_external;
  double* ratio2;
  double* inverse2;
  double* ratio3;
  double* inverse3;
  double* factored3;
  const i32* first;
  const i32* second;
  const i64* task_start;
  const i64* task_member;
  Scratch<u32> matrix_words;
  // Each of these has room for a community and one more strip.
  Scratch<i32> listed;
  Scratch<i32> common;
  Scratch<i32> adjusted_degrees;
  Scratch<double> ratio_roots;
  Scratch<double> inverse_roots;
  Scratch<double> given_factors;

  // Lists a's side of the community, and the common neighbours. Returns whether there is a path of length 3.
  TEAM_FN bool list_side_a(Team& team, const BitMatrix& matrix, i32 a, i32 b, Community& found) const {
    const Row row_a = graph.row(a), row_b = graph.row(b);
    i32 n_common = 0;
    u32 any_path = 0;
    for (i32 at = row_a.begin; at < row_a.end; at += Strip::kWidth) {
      NodeStrip strip(graph.neighbors + at, row_a.end - at, matrix.first);
      strip.drop(b - matrix.first);
      const Strip::Bits shared = matrix.linked(strip, b - matrix.first);
      Strip::Bits on_path = 0;
      for (i32 entry = row_b.begin; entry < row_b.end; ++entry)
        if (const i32 v = graph.neighbors[entry]; v != a) on_path |= matrix.linked(strip, v - matrix.first);
      strip.append(shared, common.of(team), n_common);
      strip.append(on_path & ~shared, found.nodes, found.size);
      any_path |= on_path;
    }
    found.common_begin = found.size;
    for (i32 at = 0; at < n_common; at += Strip::kWidth) {
      const NodeStrip strip(common.of(team) + at, n_common - at);
      strip.append(matrix.linked(strip, b - matrix.first), found.nodes, found.size);
    }
    found.common_end = found.size;
    return any_path;
  }

  TEAM_FN void list_side_b(const BitMatrix& matrix, i32 a, i32 b, Community& found) const {
    const Row row_b = graph.row(b);
    for (i32 at = row_b.begin; at < row_b.end; at += Strip::kWidth) {
      NodeStrip strip(graph.neighbors + at, row_b.end - at, matrix.first);
      strip.drop(a - matrix.first);
      Strip::Bits on_path = 0;
      for (i32 i = 0; i < found.common_end; ++i) on_path |= matrix.linked(strip, found.nodes[i]);
      strip.append(on_path & ~matrix.linked(strip, a - matrix.first), found.nodes, found.size);
    }
  }

  TEAM_FN void sum_length_2(const BitMatrix& matrix, const Community& found, i64 pair) const {
    CommunityFactors sum{};
    for (i32 i = found.common_begin; i < found.common_end; ++i) {
      i32 links = 0;
      for (i32 at = found.common_begin; at < found.common_end; at += Strip::kWidth)
        links += popcount(u32(matrix.linked(NodeStrip(found.nodes + at, found.common_end - at), found.nodes[i])));
      sum += CommunityFactors::of_common(links, graph.degree(matrix.first + found.nodes[i]), uses_external);
    }
    ratio2[pair] = sum.ratio, inverse2[pair] = sum.inverse;
  }

  TEAM_FN void sum_length_3(Team& team, const BitMatrix& matrix, const Community& found, i64 pair) const {
    i32* adjusted_degree = adjusted_degrees.of(team, found.size + Strip::kWidth);
    double *ratio = ratio_roots.of(team), *inverse = inverse_roots.of(team), *given = given_factors.of(team);
    for (int i = 0; i < Strip::kWidth; ++i) adjusted_degree[found.size + i] = 1;  // The spare roots must be finite.
    for (i32 i = 0; i < found.size; ++i) {
      const i32 node = matrix.first + found.nodes[i];
      adjusted_degree[i] = graph.degree(node) - ((found.common_begin <= i) & (i < found.common_end) & uses_external);
      given[i] = factored3 ? node_factors[node] : 0;
    }
    for (i32 at = 0; at < found.size; at += Strip::kWidth) {
      const NodeStrip strip(found.nodes + at, found.size - at);
      Strip internal;
      for (i32 i = 0; i < found.size; ++i) internal.add_link(matrix.linked(strip, found.nodes[i]), {});
      internal.write_roots(adjusted_degree + at, uses_external, ratio + at, inverse + at);
    }
    Strip paths, factored_paths;
    for (i32 at = 0; at < found.common_end; at += Strip::kWidth) {
      const NodeStrip strip(found.nodes + at, found.common_end - at);
      Strip onward, factored_onward;
      for (i32 i = found.common_begin; i < found.size; ++i) {
        const Strip::Bits linked = matrix.linked(strip, found.nodes[i]);
        onward.add_link(linked, {ratio[i], inverse[i]});
        factored_onward.add_link(linked, {given[i], 0});
      }
      paths.add_products(onward, ratio + at, inverse + at);
      factored_paths.add_products(factored_onward, given + at, given + at);
    }
    const CommunityFactors sum = paths.total();
    ratio3[pair] = sum.ratio, inverse3[pair] = sum.inverse;
    if (factored3) factored3[pair] = factored_paths.total().ratio;
  }

  TEAM_FN void sum_pairs(Team& team, const BitMatrix matrix, i64 task) const {
    for (i64 pair = task_start[task]; pair < task_start[task + 1]; ++pair) {
      const i32 a = graph.degree(first[pair]) < graph.degree(second[pair]) ? second[pair] : first[pair];
      const i32 b = first[pair] ^ second[pair] ^ a;
      Community found{listed.of(team), 0, 0, 0};
      const bool has_paths = list_side_a(team, matrix, a, b, found);
      if (ratio2) sum_length_2(matrix, found, pair);
      if (!has_paths) continue;
      list_side_b(matrix, a, b, found);
      sum_length_3(team, matrix, found, pair);
    }
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 begin = node_start[task_member[task]], n_nodes = node_start[task_member[task] + 1] - begin;
    const i32 blocks = (n_nodes - 1) / (32 * kBlockWords) + 1, n_words = n_nodes * blocks * kBlockWords;
    const BitMatrix matrix{matrix_words.of(team, n_words), begin, blocks};
    for (i32 node = 0; node < n_nodes; ++node) {
      const Row row = graph.row(begin + node);
      for (i32 entry = row.begin; entry < row.end; ++entry)  // A column's bits are in different words, so none waits.
        matrix.row(graph.neighbors[entry] - begin)[node >> 5] |= 1u << (node & 31);
    }
    if (blocks == 1) sum_pairs(team, {matrix.words, begin, 1}, task);  // The constant removes a loop from each look-up.
    else sum_pairs(team, matrix, task);

    for (i32 i = 0; i < n_words; ++i) matrix.words[i] = 0;
    listed.clear(team), common.clear(team), adjusted_degrees.clear(team);
    ratio_roots.clear(team), inverse_roots.clear(team), given_factors.clear(team);
  }
};
KERNEL(CommunityMatrix)
