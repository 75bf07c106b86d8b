// What the two kernels of gradient boosting share. gpulink/models/stacked/boosting.py describes the method.
#pragma once

#include "runtime/team.cuh"

// A tree is an array in which the children of node i are 2i + 1 and 2i + 2.
struct BoostedNode {
  i32 input;  // kNoSplit in a leaf, and below one.
  i32 cut;    // An example goes to the second child if its bin is above this.
  float value;
  float gain;
};
static_assert(sizeof(BoostedNode) == 16);

constexpr int kNoSplit = -1;

// Returns 1 / (1 + e^x) to within 1% for |x| below 10. It takes e^x as (1 + x/1024 + ...)^1024, since plain
// arithmetic gives the same bits on every device, and vectorises.
TEAM_FN float chance_against(float logit) {
  const float small = lesser(greater(logit, -30.0f), 30.0f) / 1024;
  float power = 1 + small + small * small / 2;
  for (int i = 0; i < 10; i++) power *= power;
  return 1 / (1 + power);
}
