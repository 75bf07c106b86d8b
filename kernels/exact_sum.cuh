// A sum of doubles in fixed point, so that it loses nothing however long it is, and does not depend
// on the order of its terms. They must be at least 0, count to 2^-80, and total less than 2^47.
#pragma once

#include "team.cuh"

struct ExactSum {
  i64 high = 0, middle = 0, low = 0;  // units of 2^-16, 2^-48 and 2^-80: 2^31 terms need no carry

  TEAM_FN void add(double term) {
    high += take_whole(term, 0x1p16);
    middle += take_whole(term, 0x1p32);
    low += take_whole(term, 0x1p32);
  }
  template <class Lanes> TEAM_FN double total(const Lanes& lanes) const {
    return ((lanes.sum(low) * 0x1p-32 + lanes.sum(middle)) * 0x1p-32 + lanes.sum(high)) * 0x1p-16;
  }

 private:
  TEAM_FN static i64 take_whole(double& rest, double scale) {
    const i64 whole = i64(rest * scale);
    rest = rest * scale - whole;
    return whole;
  }
};
