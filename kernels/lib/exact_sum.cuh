// A sum of doubles in fixed point, so that it loses nothing however long it is, and does not depend
// on the order of its terms. There may be 2^30 of them, each from 0 to 2^40, and in all
// less than 2^52. They count to 2^-76.
#pragma once

#include "runtime/team.cuh"

struct ExactSum {
  static constexpr double kHigh = 0x1p-10, kMiddle = 0x1p-43, kLow = 0x1p-76;
  i64 high = 0, middle = 0, low = 0;  // in those units, with room to spare in place of carries

  TEAM_FN void add(double term) {
    high += take_units(term, kHigh);
    middle += take_units(term, kMiddle);
    low += take_units(term, kLow);
  }
  template <class Lanes> TEAM_FN double total(const Lanes& lanes) const {
    return lanes.sum(low) * kLow + lanes.sum(middle) * kMiddle + lanes.sum(high) * kHigh;
  }

 private:
  // Adding a number whose last bit is worth one unit rounds to whole units, and leaves them in the low bits.
  TEAM_FN static i64 take_units(double& rest, double unit) {
    const double offset = 0x1.8p52 * unit, rounded = rest + offset;
    rest -= rounded - offset;
    return i64(bits_of(rounded)) - i64(bits_of(offset));
  }
};
