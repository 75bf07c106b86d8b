// Selects the best k of a source's targets without a heap, whose branches a CPU mispredicts and whose steps a
// GPU's lanes cannot share. The targets are dealt into about 1.5k groups. At least k targets reach the k-th
// greatest of the groups' maxima, so all below it can be dropped. The few that remain are ranked by counting.
#pragma once

#include "lib/ties.cuh"
#include "simd/pack.cuh"

constexpr double kGreatest = 1e308;  // Stands for infinity, but has a finite tie band.

TEAM_FN i32 groups_for(i32 k) { return (k + k / 2 + 15) & -16; }
// The most items that Shortlist::narrow leaves.
TEAM_FN i32 shortlist_size(i32 k) { return 2 * groups_for(k); }

// Returns the k-th greatest value, or -kGreatest if n < k. It takes n * n steps, and reads one pack past the end.
TEAM_FN double kth_greatest(const Team& team, const double* values, i32 n, i32 k) {
  Pack best = pack_of(-kGreatest);
  for (i32 pack : team.each(0, packs_in(n))) {
    const Pack mine = pack_at(values + pack * kPack);
    Pack reaching[2] = {};  // With two counts, an addition need not wait for the one before.
    for (i32 i = 1; i < n; i += 2) {
      reaching[0] = values[i - 1] >= mine ? reaching[0] + 1 : reaching[0];
      reaching[1] = values[i] >= mine ? reaching[1] + 1 : reaching[1];
    }
    if (n & 1) reaching[0] = values[n - 1] >= mine ? reaching[0] + 1 : reaching[0];
    best = (reaching[0] + reaching[1] >= k) & (mine > best) ? mine : best;
  }
  return team.max(fold(best, [](Pack x, Pack y) { return x > y ? x : y; }));
}

// Returns a value that at least k of the n keys reach, where n >= groups_for(k). keys(i) is the pack that starts
// at i. `workspace` needs a value for each group, or for each lane if there are more lanes.
template <class Keys> TEAM_FN double kth_lower_bound(const Team& team, i32 n, i32 k, double* workspace, Keys keys) {
  const i32 groups = groups_for(k), width = groups * greater(1, team.size() / groups);
  for (i32 pack : team.each(0, width / kPack)) {
    Pack most = pack_of(-kGreatest);
    for (i32 i = pack * kPack; i + kPack <= n; i += width) {
      const Pack key = keys(i);
      most = key > most ? key : most;
    }
    *(Pack*)(workspace + pack * kPack) = most;
  }
  team.sync();
  if (width > groups) {
    for (i32 group : team.each(0, groups))
      for (i32 i = group + groups; i < width; i += groups) workspace[group] = greater(workspace[group], workspace[i]);
    team.sync();
  }
  const double bound = kth_greatest(team, workspace, groups, k);
  team.sync();
  return bound;
}

// Nodes and their scores. Both arrays extend past the end by one pack for each lane.
struct Shortlist {
  static constexpr i32 kNoOrder = -1;

  i32* nodes;
  double* scores;
  i32 size;

  TEAM_FN Shortlist from(i32 first) const { return {nodes + first, scores + first, size - first}; }

  // Returns a lower bound on the k-th greatest score.
  TEAM_FN double kth_bound(const Team& team, i32 k, double* workspace) const {
    if (size < groups_for(k)) return kth_greatest(team, scores, size, k);
    return kth_lower_bound(team, size, k, workspace, [&](i32 i) { return pack_at(scores + i); });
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

  // Drops the items below the threshold, and then all but at most shortlist_size(k) that include the best k.
  TEAM_FN void narrow(const Team& team, i32 k, double threshold, double tolerance, double* workspace) {
    do {
      const i32 before = size;
      const double score = size > groups_for(k) + kPack ? kth_bound(team, k, workspace) : 0;
      keep_from(team, greater(band_floor(score, tolerance), threshold));
      if (size > shortlist_size(k) && size > before / 2 && score >= threshold)
        cut_tie(team, k, score, tolerance, workspace);
    } while (size > shortlist_size(k));
  }

  // Writes the best k in order, with their scores times `unit`, and returns their number. Returns kNoOrder if
  // ties form a chain (a ties with b and b with c, but a not with c), since counting cannot rank those.
  TEAM_FN i32 rank(const Team& team, i32 k, double tolerance, double* workspace, i32* best, double* best_scores,
                   double unit) const {
    const double to_floor = band_factor(1, tolerance);
    Pack squares = {};
    for (i32 pack : team.each(0, packs_in(size))) {
      const Pack mine = pack_at(scores + pack * kPack), my_floor = mine * to_floor;
      const Pack my_nodes = pack_at(nodes + pack * kPack);
      Pack earlier = {}, later = {};  // How many lower nodes, and how many higher nodes, outrank each item.
      for (i32 i = 0; i < size; ++i) {
        const Pack node = pack_of(nodes[i]), score = pack_of(scores[i]);
        earlier = (node < my_nodes) & (score >= my_floor) ? earlier + 1 : earlier;
        later = (node > my_nodes) & (score * to_floor > mine) ? later + 1 : later;
      }
      const Pack places = *(Pack*)(workspace + pack * kPack) = earlier + later;
      squares += pack_positions() < size - pack * kPack ? places * places : Pack{};
    }
    // The comparisons are transitive exactly if the squared ranks have the sum that 0, 1, ..., size - 1 give.
    if (6 * team.sum(fold(squares, [](Pack x, Pack y) { return x + y; })) != (size - 1.0) * size * (2 * size - 1))
      return kNoOrder;
    for (i32 i : team.each(0, size)) {
      const i32 place = workspace[i];
      const bool listed = place < k;
      // To avoid a branch, the CPU also writes the other items, each to its own entry in this list.
      if (listed || !GPU_TEAMS) {
        *(listed ? best + place : nodes + i) = nodes[i];
        *(listed ? best_scores + place : scores + i) = scores[i] * unit;
      }
    }
    return lesser(size, k);
  }

 private:
  // For a list that mostly ties with `score`, which k items reach. Of that tie, only the lowest nodes can be needed.
  TEAM_FN void cut_tie(const Team& team, i32 k, double score, double tolerance, double* workspace) {
    const double above = double_of(bits_of(band_ceiling(score, tolerance)) + 1);
    if (count_from(team, above) >= k) return keep_from(team, above);
    const auto precedence = [&](i32 i) { return pack_at(scores + i) >= above ? pack_of(1) : -pack_at(nodes + i); };
    const double last = kth_lower_bound(team, size, k, workspace, precedence);
    keep(team, [&](i32 i) { return precedence(i) >= last ? pack_of(1) : Pack{}; });
  }
};
