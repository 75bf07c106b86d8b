// The tie rule, for kernels; gpulink/indexes/ties.py is its twin. Two scores tie when the lower is at or
// above the higher one's band_floor.
#pragma once
#include "runtime/team.cuh"

TEAM_FN double band_factor(double score, double tolerance) { return score > 0 ? 1 - tolerance : 1 + tolerance; }
TEAM_FN double band_floor(double score, double tolerance) { return score * band_factor(score, tolerance); }
TEAM_FN double band_ceiling(double score, double tolerance) { return score / band_factor(score, tolerance); }

TEAM_FN bool outranks(double score, double other, double tolerance) { return band_floor(score, tolerance) > other; }
