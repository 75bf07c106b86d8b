// Grows trees of limited depth on one input, and gives each group that a tree drew the vote of its leaf.
// The groups are sorted already, so a node is a range of them, and its best Gini split is one pass over
// running totals of the bootstrap counts. A lane grows a whole tree, as it has few groups.
#include "models/forest.cuh"
#include "runtime/team_arrays.cuh"

// The totals over a tree's drawn groups before this one, and the node that starts here, if any.
struct Cut {
  double positives, negatives;
  i32 group, node_end, node_depth;
};
static_assert(sizeof(Cut) == 32);

struct SplitTrees : Forests {
  const i32* depth;
  i32* leaf_votes;
  Scratch<Cut> cut_table;  // two more than the most groups of any forest

  // Minus half the Gini impurity of the rows between two cuts, times their number.
  static TEAM_FN double purity(const Cut& from, const Cut& to) {
    const double p = to.positives - from.positives, n = to.negatives - from.negatives;
    return -p * n / (p + n);
  }

  static TEAM_FN i32 best_split(const Cut* cuts, i32 begin, i32 end) {
    i32 best = begin + 1;
    double most = -1e300;
    for (i32 at = begin + 1; at < end; at++) {
      const double both = purity(cuts[begin], cuts[at]) + purity(cuts[at], cuts[end]);
      if (both >= most) most = both, best = at;
    }
    return best;
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 slots = words * TREES_PER_WORD, forest = task / slots, tree = task % slots;
    if (tree >= trees[forest]) return;
    const i64 first = group_start[forest];
    Cut* cuts = cut_table.of(team, group_start[forest + 1] - first + 2);
    i32 n_drawn = 0;
    for (i64 group = first; group < group_start[forest + 1]; group++) {
      const Bootstrap sample = bootstrap(forest, group);
      const double p = sample.drawn_positives(tree), n = sample.drawn_negatives(tree);
      cuts[n_drawn].group = group - first;
      cuts[n_drawn + 1].positives = cuts[n_drawn].positives + p;
      cuts[n_drawn + 1].negatives = cuts[n_drawn].negatives + n;
      n_drawn += p + n > 0;
    }
    cuts[0].node_end = n_drawn;
    for (i32 begin = 0; begin < n_drawn;) {  // depth first; a split leaves its second half marked for later
      Cut& node = cuts[begin];
      const i32 end = node.node_end;
      if (end - begin > 1 && node.node_depth < depth[forest] && purity(node, cuts[end]) < 0) {
        node.node_end = best_split(cuts, begin, end);
        cuts[node.node_end].node_end = end;
        cuts[node.node_end].node_depth = ++node.node_depth;
        continue;
      }
      const i32 vote = vote_of(cuts[end].positives - node.positives, cuts[end].negatives - node.negatives);
      for (; begin < end; begin++) leaf_votes[(first + cuts[begin].group) * slots + tree] = vote;
    }
    for (i32 at = 0; at <= n_drawn + 1; at++) cuts[at] = {};
  }
};
KERNEL(SplitTrees)
