// For each list of scored nodes, a score and a node such that k entries have at least that score and
// come no later than that node. Whatever those k beat can be dropped before the lists are sorted.
#include "topk/shortlist.cuh"

struct ListFloors {
  const i64* list_start;
  const i32* nodes;
  const double* scores;
  i64 k;
  double* floors;
  double* last_nodes;

  TEAM_FN void run(Team& team, i64 list) const {
    const i64 first = list_start[list];
    const i32 size = list_start[list + 1] - first;
    double floor = -kGreatest, last = kGreatest;
    if (size > few_for(k)) {
      double* spare = team.shared<double>();
      floor = floor_of(team, size, k, spare, [&](i32 i) { return pack_at(scores + first + i); });
      last = -floor_of(team, size, k, spare, [&](i32 i) {
        return pack_at(scores + first + i) >= floor ? -pack_at(nodes + first + i) : pack_of(-kGreatest);
      });
    }
    if (team.leads()) floors[list] = floor, last_nodes[list] = last;
  }
};
KERNEL(ListFloors)
