// Turns a count of common neighbours, or their weight, into a ratio index.
// It mirrors Divisor of gpulink/indexes/spec.py.
#pragma once

#include "runtime/team.cuh"

// The coefficients of a divisor. If all are 0, nothing is divided.
struct Divisor {
  double lower;  // Of the lower of the two degrees.
  double higher;
  double root;  // Of the square root of their product.
  double product;
  double common;  // Of the count itself.

  TEAM_FN bool is_given() const { return lower + higher + root + product > 0; }

  TEAM_FN double ratio(double count, double k_a, double k_b) const {
    const double linear = lower * lesser(k_a, k_b) + higher * greater(k_a, k_b) + common * count;
    return count / (linear + product * k_a * k_b + (root > 0 ? root * sqrt(k_a * k_b) : 0));
  }

  // The least count with which a pair reaches `score`, if one end has this degree. The ratio is
  // greatest where the other end has no other neighbours. Each bound below leaves out some terms of the divisor.
  TEAM_FN double least_count(double score, double degree) const {
    if (score <= 0) return 0;
    const double linear = score * higher * degree / greater(1 - score * (lower + common), 0.25);
    return greater(linear, score * root * score * root * degree) * (1 - 0x1p-42);
  }
};
