// What one middle node adds to the targets in its row, where links have values.
#pragma once

#include "runtime/team.cuh"

// The term of a path a-u-b is combine(l, r) * f, for the values l of a-u and r of u-b and u's factor f. Along one
// row only r varies, and each way to combine is then a capped straight line. So one loop serves them all.
struct RowTerms {
  enum Combine { kProduct, kSum, kMin };  // COMBINES in gpulink/topk/step.py

  double slope, offset, cap;

  TEAM_FN static RowTerms of(i64 combine, double l, double f) {
    // No term is 0, so that a sum of 0 means that no path has come yet. This is far below any sum that is listed.
    constexpr double kLeast = 1e-305;
    const double own = l * f;
    const double offset = combine == kSum ? own : 0;
    return {combine == kProduct ? own : f, offset + kLeast, combine == kMin ? own + kLeast : 1e308};
  }

  // It never falls as `r` rises, so the greatest value of a row gives the row's greatest term.
  TEAM_FN double at(double r) const { return lesser(offset + slope * r, cap); }
};
