// Evaluates the stacked model. For each column of a table of inputs, it gives a linear combination of the
// inputs, and the sum of the leaves that the column reaches in the trees. Both are added in a fixed order,
// so every device gives the same bits.
//
// A leaf leads to itself, so all columns take the same number of steps through a tree and none branches.
#include "runtime/team.cuh"

struct alignas(16) TreeNode {
  i32 input;
  float threshold;
  i32 child[2];  // for a value up to the threshold, and above it
};

struct StackedSums {
  const float* inputs;  // a row per input
  i64 n_inputs;
  i64 n_columns;
  const double* coefficients;
  const TreeNode* nodes;
  const float* leaf_value;  // per node
  const i32* root;  // each tree's first node, and the number of nodes last
  const i32* depth;
  i64 n_trees;
  double* linear_sum;
  double* leaf_sum;

  // Columns that a lane takes through a tree together.
  static constexpr int kTogether = GPU_TEAMS ? 1 : 128;
  static constexpr int kMostSwept = 127;  // In a tree of more nodes, descending is faster than sweeping.
  static constexpr int kPerTask = 128;  // as in gpulink/models/stacked/stack.py, which pads to it

  TEAM_FN void run(Team& team, i64 task) const {
    for (i64 turn : team.each(0, kPerTask / kTogether)) add_up(task * kPerTask + turn * kTogether);
  }

  TEAM_FN void add_up(i64 first) const {
    const float* columns = inputs + first;
    double linear[kTogether] = {}, leaves[kTogether] = {};
    for (i64 input = 0; input < n_inputs; input++)
      for (int i = 0; i < kTogether; i++) linear[i] += coefficients[input] * columns[input * n_columns + i];
    for (i64 tree = 0; tree < n_trees; tree++) {
      i32 at[kTogether];
      for (int i = 0; i < kTogether; i++) at[i] = root[tree];
      if (GPU_TEAMS || root[tree + 1] - root[tree] > kMostSwept) descend(columns, depth[tree], at);
      else sweep(columns, root[tree], root[tree + 1], at);
      for (int i = 0; i < kTogether; i++) leaves[i] += leaf_value[at[i]];
    }
    for (int i = 0; i < kTogether; i++) linear_sum[first + i] = linear[i], leaf_sum[first + i] = leaves[i];
  }

  TEAM_FN void descend(const float* columns, i32 steps, i32* at) const {
    for (; steps > 0; steps--)
      for (int i = 0; i < kTogether; i++) {
        const TreeNode& node = nodes[at[i]];
        at[i] = node.child[columns[node.input * n_columns + i] > node.threshold];
      }
  }

  // Applies every split, parents first, to all columns at once. That takes more steps, but they vectorise.
  TEAM_FN void sweep(const float* columns, i32 begin, i32 end, i32* at) const {
    for (i32 here = begin; here < end; here++) {
      const i32 left = nodes[here].child[0], right = nodes[here].child[1];
      if (left == here) continue;
      const float threshold = nodes[here].threshold;
      const float* values = columns + nodes[here].input * n_columns;
      for (int i = 0; i < kTogether; i++) {
        const i32 next = values[i] > threshold ? right : left;
        at[i] = at[i] == here ? next : at[i];
      }
    }
  }
};
KERNEL(StackedSums)
