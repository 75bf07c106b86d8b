// Adds up each segment of an array. A task is a segment. Its team is one lane, so that every device adds in the
// same order and gets the same bits.
#include "lib/rows.cuh"

struct SegmentSums {
  const i32* start;
  const double* values;
  double* sums;

  TEAM_FN void run(Team& team, i64 segment) const {
    const auto value_at = [&](i64 item) { return values[item]; };
    sums[segment] = sum_over<double>(team, start[segment], start[segment + 1], value_at);
  }
};
KERNEL(SegmentSums)
