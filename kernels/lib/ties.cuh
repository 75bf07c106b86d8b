// The rule for ties, which gpulink/indexes/ties.py applies to arrays. Two scores tie when the lower one is at or
// above the band_floor of the higher one.
#pragma once
#include "runtime/team.cuh"

TEAM_FN double band_factor(double score, double tolerance) { return score > 0 ? 1 - tolerance : 1 + tolerance; }
TEAM_FN double band_floor(double score, double tolerance) { return score * band_factor(score, tolerance); }
TEAM_FN double band_ceiling(double score, double tolerance) { return score / band_factor(score, tolerance); }

TEAM_FN bool outranks(double score, double other, double tolerance) { return band_floor(score, tolerance) > other; }
