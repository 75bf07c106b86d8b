// For each list of scored nodes, finds a floor and a last node such that k entries reach the floor and have no
// higher node. The entries that those k outrank can then be dropped before the lists are sorted, which pays
// where lists are much longer than k. A task is a list.
#include "runtime/team_arrays.cuh"
#include "topk/shortlist.cuh"

struct ListFloors {
  const i64* list_start;
  const i32* nodes;
  const double* scores;
  i64 k;
  double* floors;
  double* last_nodes;
  OnChip<double> workspace;

  TEAM_FN void run(Team& team, i64 list) const {
    const i64 first = list_start[list];
    const i32 size = list_start[list + 1] - first;
    double floor = -kGreatest, last = kGreatest;
    if (size > shortlist_size(k)) {
      double* maxima = workspace.of(team, greater(groups_for(k), team.size()) + kPack);
      floor = kth_lower_bound(team, size, k, maxima, [&](i32 i) { return pack_at(scores + first + i); });
      last = -kth_lower_bound(team, size, k, maxima, [&](i32 i) {
        return pack_at(scores + first + i) >= floor ? -pack_at(nodes + first + i) : pack_of(-kGreatest);
      });
    }
    if (team.leads()) floors[list] = floor, last_nodes[list] = last;
  }
};
KERNEL(ListFloors)
