// Near the end of a double's range a sum has lost digits, so that true ties would come apart. It is given as 0.
#pragma once

#include "runtime/team.cuh"

constexpr double kSmallestSum = 1e-280;  // SMALLEST_SUM in gpulink/counts/steps.py

TEAM_FN double unless_tiny(double sum) { return sum < kSmallestSum ? 0 : sum; }
