// Every metric of a ranking, from the tie groups of its positives and the negatives above and within each.
//
// A ranking is a sequence of runs: a tie, or negatives with no positive among them. The order within a run
// is unknown, so counts grow through it at their expected rate, and each metric is a sum of one term per
// run. Bounds are the same metrics of an ideal order. A task is one ranking.
#include "runtime/team.cuh"

// In the order of KINDS in gpulink/evaluation/metrics.py.
enum Kind { kAuc, kPrecision, kAucMroc, kAveragePrecision, kHits, kMrr };

struct Run {
  double tp, fp;  // the positives and negatives ranked before it
  double positives, negatives;
  TEAM_FN double size() const { return positives + negatives; }
};

TEAM_FN double clamp(double value, double most) { return lesser(greater(value, 0.0), most); }

// 1/(from + 1) + ... + 1/(from + count).
TEAM_FN double harmonic_sum(double from, double count) {
  double sum = 0;
  for (; count > 0 && (from < 64 || count < 8); --count) sum += 1 / ++from;
  if (count == 0) return sum;
  // H(x) - ln x - gamma, to 1e-17 from x = 64 on.
  const auto remainder = [](double x) {
    const double s = 1 / (x * x);
    return 0.5 / x - s * (1.0 / 12 - s * (1.0 / 120 - s / 252));
  };
  return sum + log1p(count / from) + remainder(from + count) - remainder(from);
}

// The area under the magnified ROC curve across a run, by trapezoids from rank to rank. Far down the list,
// a step spans the ranks over which neither count grows by more than 1/2048 of itself: that errs by under 1e-7.
TEAM_FN double magnified_area(Run run, double n1, double n2) {
  const double size = run.size(), log_n1 = log1p(n1), log_n2 = log1p(n2);
  double area = 0, last_x = 0, last_y = 0;
  for (double rank = 0; size > 0;) {
    const double tp = run.tp + run.positives * (rank / size), fp = run.fp + run.negatives * (rank / size);
    const double x = log1p(fp) / log_n2, t = log1p(tp) / log_n1, chance = log1p(fp / n2 * n1) / log_n1;
    const double y = t < chance ? x * t / chance : chance >= 1 ? 1 : x + (t - chance) * (1 - x) / (1 - chance);
    if (rank > 0) area += (x - last_x) * (y + last_y) / 2;
    if (rank == size) break;
    last_x = x, last_y = y;
    const double growth = greater(run.positives / (1 + tp), run.negatives / (1 + fp)) / size;
    rank = lesser(rank + greater(floor(1 / (2048 * growth)), 1.0), size);
  }
  return area;
}

// Returns a run's term of the metric, before the division by `scale`. n1 and n2 count all positives and negatives.
TEAM_FN double term(i64 kind, double k, Run run, double n1, double n2) {
  if (kind == kAucMroc) return run.negatives > 0 ? magnified_area(run, n1, n2) : 0;
  if (run.positives == 0) return 0;
  const double rank = run.tp + run.fp;
  switch (kind) {
    case kAuc: return run.positives * (n2 - run.fp - run.negatives / 2);  // exact, so the same in any order
    case kPrecision: return run.positives * clamp(k - rank, run.size()) / run.size();
    case kHits: return run.positives * clamp(k - run.fp, run.negatives + 1) / (run.negatives + 1);
    case kMrr: return run.positives * harmonic_sum(run.fp, run.negatives + 1) / (run.negatives + 1);
  }
  const double rate = run.positives / run.size();
  return rate * (run.positives + (run.tp - rate * rank) * harmonic_sum(rank, run.size()));
}

TEAM_FN double scale(i64 kind, double k, double n1, double n2) {
  return kind == kAuc ? n1 * n2 : kind == kPrecision ? k : kind == kAucMroc ? 1 : n1;
}

struct RankMetrics {
  const i64* through;  // rows x width: the positives in this group and in better ones
  const i64* counts;   // rows x width x 2: the negatives just above each group, and tied with it
  i64 width;
  const i64* group_start;  // of each segment, in a row
  const i64* n_groups;     // per task, at least 1
  const i64* n_negatives;  // per segment
  i64 n_segments;
  i64 n_rows;
  const i64* metrics;  // n_metrics x 2: a Kind and its K, where 0 stands for the number of positives
  i64 n_metrics;
  double* values;  // n_metrics x tasks

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 segment = task % n_segments, first = task / n_segments * width + group_start[segment];
    const i64 last = first + n_groups[task];
    const double n1 = through[last - 1], n2 = n_negatives[segment];
    for (i64 metric = 0; metric < n_metrics; ++metric) {
      const i64 kind = metrics[2 * metric];
      const double k = metrics[2 * metric + 1] ? metrics[2 * metric + 1] : n1;
      double sum = 0;
      i64 negatives = 0;
      for (i64 g : team.rounds(first, last)) {
        const i64 above = g < last ? counts[2 * g] : 0, tied = g < last ? counts[2 * g + 1] : 0;
        i64 total;
        const double fp = negatives + team.scan(above + tied, total);
        negatives += total;
        if (g >= last) continue;
        const double tp = g > first ? through[g - 1] : 0;
        sum += term(kind, k, {tp, fp, 0, double(above)}, n1, n2);
        sum += term(kind, k, {tp, fp + above, through[g] - tp, double(tied)}, n1, n2);
      }
      if (team.leads()) sum += term(kind, k, {n1, double(negatives), 0, n2 - negatives}, n1, n2);
      sum = team.sum(sum);
      if (team.leads()) values[metric * n_rows * n_segments + task] = sum / scale(kind, k, n1, n2);
    }
  }
};
KERNEL(RankMetrics)
