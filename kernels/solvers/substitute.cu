// Solves M x = r in place, one right-hand side per task, from M's partial factorisation: nodes of low
// degree were eliminated in rounds, and the core that remained was inverted densely. It pays when there are
// enough right-hand sides to repay the factorisation; gpulink/solvers/inverse.py decides that.
//
// Everything is in elimination order. An eliminated node's row lists the later nodes that it was coupled
// to, with positive multipliers; none of them is in its own round. So a non-negative right-hand side meets
// no subtraction, and the smallest entries are as accurate as the largest. Most right-hand sides have
// a single entry and stay sparse during forward substitution, so zeros are skipped.
#include "runtime/team_arrays.cuh"

struct Substitute {
  const i64* row_start;
  const i32* later;
  const double* multiplier;
  const double* pivot;
  const i64* round_start;
  const double* core_inverse;
  double* vectors;
  i64 n_rounds;
  i64 n_nodes;
  Scratch<double> core_right_side;

  TEAM_FN void run(Team& team, i64 task) const {
    double* x = vectors + task * n_nodes;
    const i64 eliminated = round_start[n_rounds];
    push_to_core(team, x, eliminated);
    solve_core(team, x + eliminated, n_nodes - eliminated);
    for (i64 round = n_rounds - 1; round >= 0; --round) {
      team.sync();
      for (i64 node : team.each(round_start[round], round_start[round + 1])) {
        double sum = x[node] / pivot[node];
        for (i64 entry = row_start[node]; entry < row_start[node + 1]; ++entry) sum += multiplier[entry] * x[later[entry]];
        x[node] = sum;
      }
    }
  }

  TEAM_FN void push_to_core(Team& team, double* x, i64 eliminated) const {
    for (i64 node = 0; node < eliminated; ++node) {
      const double value = x[node];
      if (value == 0) continue;
      for (i64 entry : team.each(row_start[node], row_start[node + 1])) x[later[entry]] += multiplier[entry] * value;
      team.sync();
    }
  }

  TEAM_FN void solve_core(Team& team, double* x, i64 size) const {
    double* right_side = core_right_side.of(team, size);
    for (i64 node : team.each(0, size)) right_side[node] = x[node], x[node] = 0;
    team.sync();
    for (i64 node = 0; node < size; ++node) {
      const double value = right_side[node];
      if (value == 0) continue;
      const double* __restrict__ row = core_inverse + node * size;
      for (i64 other : team.each(0, size)) x[other] += value * row[other];
    }
    team.sync();
    for (i64 node : team.each(0, size)) right_side[node] = 0;
  }
};
KERNEL(Substitute)
