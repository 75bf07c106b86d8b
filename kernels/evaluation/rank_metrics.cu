// Every metric of a ranking, from the tie groups of its positives and the negatives above and within each.
//
// A ranking is a sequence of runs: a tie, or negatives with no positive among them. The order within a run
// is unknown, so counts grow through it at their expected rate, and each metric is a sum of one term per
// run. Bounds are the same metrics of an ideal order. A task is one ranking, or a piece of one.
#include "lib/pieces.cuh"

// In the order of KINDS and TIE_RULES in gpulink/evaluation/metrics.py.
enum Kind { kAuc, kPrecision, kAucMroc, kAveragePrecision, kHits, kMrr, kRecall, kNdcg, kMcc, kAucPrecision };
enum TieRule { kExpected, kOgb, kMiddleRank };  // Only hits and MRR have other rules than the first.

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

// The sum of 1 / log2(1 + rank) over the ranks from + 1 to from + count.
TEAM_FN double discount_sum(double from, double count) {
  double sum = 0;
  for (; count > 0 && (from < 64 || count < 8); --count) sum += 1 / log1p(++from);
  if (count > 0) {
    // By Euler and Maclaurin's midpoint formula, to 1e-13: the integral of 1 / ln x, and a term for each end.
    const double low = from + 1.5, log_low = log1p(low - 1), gap = log1p(count / low), log_high = log_low + gap;
    const auto end_term = [](double x, double l) {
      return (1.0 / 24 - 7.0 / 5760 * (2 + (6 + 6 / l) / l) / (x * x)) / (x * l * l);
    };
    sum += log1p(gap / log_low) + end_term(low + count, log_high) - end_term(low, log_low);
    // The rest of the integral is the sum of (log_high^n - log_low^n) / (n n!). No step subtracts.
    double difference = gap, power = log_low;
    for (double n = 1; difference > 1e-17 * sum; ++n) {
      sum += difference / n;
      difference = (difference * log_high + gap * power) / (n + 1);
      power *= log_low / (n + 1);
    }
  }
  return 0.693147180559945309 * sum;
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

// The sum of the precisions at a run's first `count` ranks.
TEAM_FN double precision_sum(Run run, double count) {
  if (count == 0) return 0;
  const double rank = run.tp + run.fp, rate = run.positives / run.size();
  return rate * count + (run.tp - rate * rank) * harmonic_sum(rank, count);
}

// Returns a run's term of the metric's sum. n1 and n2 count all positives and negatives.
TEAM_FN double term(i64 kind, i64 rule, double k, Run run, double n1, double n2) {
  const double rank = run.tp + run.fp, within_k = clamp(k - rank, run.size());
  if (kind == kAucMroc) return run.negatives > 0 ? magnified_area(run, n1, n2) : 0;
  if (kind == kAucPrecision) return precision_sum(run, within_k);
  if (run.positives == 0) return 0;
  const double middle_rank = 1 + run.fp + run.negatives / 2;  // among the negatives alone
  switch (kind) {
    case kAuc: return run.positives * (n2 - run.fp - run.negatives / 2);  // exact, so the same in any order
    case kAveragePrecision: return run.positives / run.size() * precision_sum(run, run.size());
    case kNdcg: return run.positives / run.size() * discount_sum(rank, within_k);
    case kHits:
      if (rule != kExpected) return run.positives * (rule == kOgb ? run.fp + run.negatives < k : middle_rank <= k);
      return run.positives * clamp(k - run.fp, run.negatives + 1) / (run.negatives + 1);
    case kMrr:
      if (rule != kExpected) return run.positives / middle_rank;
      return run.positives * harmonic_sum(run.fp, run.negatives + 1) / (run.negatives + 1);
  }
  return run.positives * within_k / run.size();  // Precision, recall and MCC count the positives among the best k.
}

// Returns the metric, given the sum of its terms. With no negatives, as one node's list may have, no order is wrong.
TEAM_FN double finished(i64 kind, double sum, double k, double n1, double n2) {
  switch (kind) {
    case kAuc: return n2 > 0 ? sum / (n1 * n2) : 1;
    case kAucMroc: return n2 > 0 ? sum : 1;
    case kMcc: return n2 > 0 ? sum / n1 - (n1 - sum) / n2 : 1;
    case kPrecision: return sum / k;
    case kNdcg: return sum / discount_sum(0, lesser(k, n1));
  }
  return sum / n1;
}

// Long rankings take several launches for each metric. Their pieces compute the terms, which is nearly all the work.
// One team then adds them in the usual order, so that the sum's rounding does not depend on the pieces.
struct RankMetrics {
  Pieces pieces;
  const i64* through;  // rows x width: the positives in this group and in better ones
  const i64* counts;   // rows x width x 2: the negatives just above each group, and tied with it
  i64 width;
  const i64* group_start;  // of each segment, in a row
  const i64* n_groups;     // per ranking, at least 1
  const i64* n_negatives;  // per segment
  i64 n_segments;
  i64 n_rows;
  const i64* metrics;  // n_metrics x 3: a Kind, its K or 0 for none, and a TieRule
  i64 n_metrics;
  double* values;  // n_metrics x rankings
  double* terms;   // like counts, for the only metric; null unless the rankings are long

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 ranking = pieces.segment(task), segment = ranking % n_segments;
    const i64 first = ranking / n_segments * width + group_start[segment], last = first + n_groups[ranking];
    const Range own = pieces.of(task, first, last);
    if (pieces.count(team, task, own, [&](i64 g) { return counts[2 * g] + counts[2 * g + 1]; })) return;
    const double n1 = through[last - 1], n2 = n_negatives[segment];
    for (i64 metric = 0; metric < n_metrics; ++metric) {
      const i64 kind = metrics[3 * metric], rule = metrics[3 * metric + 2];
      const double k = metrics[3 * metric + 1] ? metrics[3 * metric + 1] : kind == kNdcg ? n1 + n2 : n1;
      double sum = 0;
      i64 negatives = pieces.before(task);
      if (terms && !pieces.are_cut()) {
        UNROLL_4
        for (i64 g : team.each(first, last))
          sum = sum + terms[2 * g] + terms[2 * g + 1], negatives += counts[2 * g] + counts[2 * g + 1];
        negatives = team.sum(negatives);
      } else {
        for (i64 g : team.rounds(own.begin, own.end)) {
          const i64 above = g < own.end ? counts[2 * g] : 0, tied = g < own.end ? counts[2 * g + 1] : 0;
          i64 total;
          const double fp = negatives + team.scan(above + tied, total);
          negatives += total;
          if (g >= own.end) continue;
          const double tp = g > first ? through[g - 1] : 0;
          const double of_above = term(kind, rule, k, {tp, fp, 0, double(above)}, n1, n2);
          const double of_tie = term(kind, rule, k, {tp, fp + above, through[g] - tp, double(tied)}, n1, n2);
          if (terms) terms[2 * g] = of_above, terms[2 * g + 1] = of_tie;
          sum = sum + of_above + of_tie;
        }
      }
      if (pieces.are_cut()) return;
      if (team.leads()) sum += term(kind, rule, k, {n1, double(negatives), 0, n2 - negatives}, n1, n2);
      sum = team.sum(sum);
      if (team.leads()) values[metric * n_rows * n_segments + ranking] = finished(kind, sum, k, n1, n2);
    }
  }
};
KERNEL(RankMetrics)
