// For each unlinked pair, finds the kShown paths of `length` links (2, 3 or 4) whose inner nodes have the
// greatest product of factors. Among equal paths, the first in node order wins.
//
// A task is one pair. The lanes take different first steps and each keeps its own best paths; the team then
// picks the best of those, one at a time. It visits every path, so it suits only the pairs of a finished list.
#include "lib/rows.cuh"

constexpr int kShown = 3;  // It must equal SHOWN in gpulink/topk/explain.py

struct Path {
  double product = -1e308;
  i32 first = -1, second = -1, third = -1;

  TEAM_FN bool beats(const Path& other) const {
    if (product != other.product) return product > other.product;
    return first != other.first     ? first < other.first
           : second != other.second ? second < other.second
                                    : third < other.third;
  }
};

struct BestPaths {
  Rows graph;
  const double* factors;
  const i32* a;
  const i32* b;
  i64 length;
  i32* inner;  // For each pair, kShown paths of three inner nodes each. Unused places hold -1.

  TEAM_FN void run(Team& team, i64 pair) const {
    Path best[kShown];
    const auto offer = [&](Path path) {
#pragma unroll
      for (Path& held : best)
        if (path.beats(held)) {
          const Path beaten = held;
          held = path, path = beaten;
        }
    };
    const i32 from = a[pair], to = b[pair];
    const Row around = graph.row(from), last_steps = graph.row(to);
    if (length == 2) {
      each_common(team, from, to, [&](i32 u) { offer({factors[u], u}); });
    } else {
      for (i64 i : team.each_group(around.begin, around.end)) {
        const i32 u = graph.neighbors[i];
        if (length == 3) each_common(team.group(), u, to, [&](i32 v) { offer({factors[u] * factors[v], u, v}); });
        // Longer paths are asked for only where there are no shorter ones, so none of these repeats a node.
        for (i32 j = last_steps.begin; length == 4 && j < last_steps.end; ++j) {
          const i32 w = graph.neighbors[j];
          each_common(team.group(), u, w, [&](i32 v) { offer({factors[u] * factors[w] * factors[v], u, v, w}); });
        }
      }
    }
    for (int place = 0; place < kShown; ++place) {
      // Lanes may share a first node and a product, but then differ in the rest.
      bool wins = best[0].product == team.max(best[0].product);
      const auto narrow = [&](i32 node) { wins &= node == team.min(wins ? node : 0x7fffffff); };
      narrow(best[0].first), narrow(best[0].second), narrow(best[0].third);
      if (team.min(wins ? team.lane() : team.size()) != team.lane()) continue;
      i32* nodes = inner + 3 * (kShown * pair + place);
      nodes[0] = best[0].first, nodes[1] = best[0].second, nodes[2] = best[0].third;
      best[0] = best[1], best[1] = best[2], best[2] = Path{};
    }
  }

  template <class Lanes, class Visit> TEAM_FN void each_common(const Lanes& lanes, i32 x, i32 y, Visit visit) const {
    const Row of_x = graph.row(x), of_y = graph.row(y);
    const Row shorter = of_x.size() < of_y.size() ? of_x : of_y, longer = of_x.size() < of_y.size() ? of_y : of_x;
    for (i64 i : lanes.each(shorter.begin, shorter.end))
      if (contains(graph.neighbors, longer.begin, longer.end, graph.neighbors[i])) visit(graph.neighbors[i]);
  }
};
KERNEL(BestPaths)
