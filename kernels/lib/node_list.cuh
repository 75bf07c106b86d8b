// A list of nodes that a team's lanes add to in any order, such as the nodes that a search has reached.
// The CPU adds without a branch and keeps the length in a register, so `nodes` needs one spare element.
#pragma once

#include "runtime/team.cuh"

struct NodeList {
  i32* nodes;
  i32* shared_size;  // A word of on-chip memory, in which a GPU's lanes count.
  i32 size = 0;      // It is valid after finish().

  TEAM_FN NodeList(Team& team, i32* nodes, i32* shared_size) : nodes(nodes), shared_size(shared_size) {
    if (team.leads()) *shared_size = 0;
    team.sync();
  }
  TEAM_FN void add(i32 node, bool wanted) {
    if (!GPU_TEAMS) nodes[size] = node, size += wanted;
    else if (wanted) nodes[atomic_add(shared_size, 1)] = node;
  }
  // All lanes must call this once they have added their nodes.
  TEAM_FN void finish(Team& team) {
    team.sync();
    if (GPU_TEAMS) size = *shared_size;
    team.sync();
  }
};
