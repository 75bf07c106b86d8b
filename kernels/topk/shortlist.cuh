// The best k of a node's candidates, without a heap, whose branches a CPU mispredicts and whose steps a
// GPU's lanes cannot share. Deal the candidates into some 1.5k groups: k of them reach the k-th greatest
// of the groups' maxima, so the rest can go. The few that are left are ranked by counting.
#pragma once

#include "simd/pack.cuh"
#include "lib/ties.cuh"

constexpr double kGreatest = 1e308;  // and its tie band is still finite

// gpulink/topk/teams.py sizes the memory for these two.
TEAM_FN i32 groups_for(i32 k) { return (k + k / 2 + 15) & -16; }
TEAM_FN i32 few_for(i32 k) { return 2 * groups_for(k); }

// Takes n * n steps, and reads up to a pack past the end. -kGreatest if there are fewer than k.
TEAM_FN double kth_greatest(const Team& team, const double* values, i32 n, i32 k) {
  Pack best = pack_of(-kGreatest);
  for (i32 pack : team.each(0, packs_in(n))) {
    const Pack mine = pack_at(values + pack * kPack);
    Pack reaching[2] = {};  // two sums, so that each addition need not wait for the last
    for (i32 i = 1; i < n; i += 2) {
      reaching[0] = values[i - 1] >= mine ? reaching[0] + 1 : reaching[0];
      reaching[1] = values[i] >= mine ? reaching[1] + 1 : reaching[1];
    }
    if (n & 1) reaching[0] = values[n - 1] >= mine ? reaching[0] + 1 : reaching[0];
    best = (reaching[0] + reaching[1] >= k) & (mine > best) ? mine : best;
  }
  return team.max(fold(best, [](Pack x, Pack y) { return x > y ? x : y; }));
}

// A value that at least k of n >= groups_for(k) keys reach, and no key of the other groups passes.
// keys(i) is the pack that starts at i. `spare` holds a value per group, or per lane if those are more.
template <class Keys> TEAM_FN double floor_of(const Team& team, i32 n, i32 k, double* spare, Keys keys) {
  const i32 groups = groups_for(k), width = groups * greater(1, team.size() / groups);
  for (i32 pack : team.each(0, width / kPack)) {
    Pack most = pack_of(-kGreatest);
    for (i32 i = pack * kPack; i + kPack <= n; i += width) {
      const Pack key = keys(i);
      most = key > most ? key : most;
    }
    *(Pack*)(spare + pack * kPack) = most;
  }
  team.sync();
  if (width > groups) {
    for (i32 group : team.each(0, groups))
      for (i32 i = group + groups; i < width; i += groups) spare[group] = greater(spare[group], spare[i]);
    team.sync();
  }
  const double floor = kth_greatest(team, spare, groups, k);
  team.sync();
  return floor;
}

// Nodes and their scores. Both arrays have room for a pack per lane past the end.
struct Shortlist {
  i32* nodes;
  double* scores;
  i32 size;

  TEAM_FN Shortlist from(i32 first) const { return {nodes + first, scores + first, size - first}; }

  TEAM_FN double floor(const Team& team, i32 k, double* spare) const {
    if (size < groups_for(k)) return kth_greatest(team, scores, size, k);
    return floor_of(team, size, k, spare, [&](i32 i) { return pack_at(scores + i); });
  }

  TEAM_FN i32 count_from(const Team& team, double least) const {
    i32 count = 0;
    for (i32 i : team.each(0, size)) count += scores[i] >= least;
    return team.sum(count);
  }

  // Keeps, in their order, the items whose marks(i) are above 0.
  template <class Marks> TEAM_FN void keep(const Team& team, Marks marks) {
    i32 kept = 0;
    for (i32 pack : team.rounds(0, packs_in(size))) {
      const i32 i = pack * kPack;
      kept += append_marked(team, nodes, scores, kept, i, lesser(size - i, kPack), marks(i));
    }
    size = kept;
    team.sync();
  }

  TEAM_FN void keep_from(const Team& team, double least) {
    keep(team, [&](i32 i) { return pack_at(scores + i) >= least ? pack_of(1) : Pack{}; });
  }

  // Drops those below `bar`, and all but a few that include the best k. Each turn drops the groups that miss the floor.
  TEAM_FN void narrow(const Team& team, i32 k, double bar, double tolerance, double* spare) {
    do {
      const i32 before = size;
      const double score = size > groups_for(k) + kPack ? floor(team, k, spare) : 0;
      keep_from(team, greater(band_floor(score, tolerance), bar));
      if (size > few_for(k) && size > before / 2 && score >= bar) cut_tie(team, k, score, tolerance, spare);
    } while (size > few_for(k));
  }

  // Writes the best k in order, and returns how many there are. Returns -1 where scores lie so close that
  // one ties with two that do not tie with each other: counting gives those no order.
  TEAM_FN i32 rank(const Team& team, i32 k, double tolerance, double* spare, i32* best, double* best_scores,
                   double unit) const {
    const double to_floor = band_factor(1, tolerance);
    Pack squares = {};
    for (i32 pack : team.each(0, packs_in(size))) {
      const Pack mine = pack_at(scores + pack * kPack), my_floor = mine * to_floor;
      const Pack my_nodes = pack_at(nodes + pack * kPack);
      Pack earlier = {}, later = {};  // how many that come earlier, or later, in node order rank higher
      for (i32 i = 0; i < size; ++i) {
        const Pack node = pack_of(nodes[i]), score = pack_of(scores[i]);
        earlier = (node < my_nodes) & (score >= my_floor) ? earlier + 1 : earlier;
        later = (node > my_nodes) & (score * to_floor > mine) ? later + 1 : later;
      }
      const Pack places = *(Pack*)(spare + pack * kPack) = earlier + later;
      squares += pack_positions() < size - pack * kPack ? places * places : Pack{};
    }
    // Of all ways to settle each pair, only an order has this sum of squared places.
    if (6 * team.sum(fold(squares, [](Pack x, Pack y) { return x + y; })) != (size - 1.0) * size * (2 * size - 1))
      return -1;
    for (i32 i : team.each(0, size)) {
      const i32 place = spare[i];
      const bool listed = place < k;  // the CPU spares a branch, and puts the others back where they were
      if (listed || !GPU_TEAMS)
        *(listed ? best + place : nodes + i) = nodes[i],
                                          *(listed ? best_scores + place : scores + i) = scores[i] * unit;
    }
    return lesser(size, k);
  }

 private:
  // Most of the list ties with `score`, which k items reach: keep the tie's earliest nodes, if any.
  TEAM_FN void cut_tie(const Team& team, i32 k, double score, double tolerance, double* spare) {
    const double above = double_of(bits_of(band_ceiling(score, tolerance)) + 1);
    if (count_from(team, above) >= k) return keep_from(team, above);
    const auto precedence = [&](i32 i) { return pack_at(scores + i) >= above ? pack_of(1) : -pack_at(nodes + i); };
    const double last = floor_of(team, size, k, spare, precedence);
    keep(team, [&](i32 i) { return precedence(i) >= last ? pack_of(1) : Pack{}; });
  }
};
