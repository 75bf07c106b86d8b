// Sums of non-negative reals in fixed point. Integer addition is exact, so a sum does not depend on the order
// of its terms, and many lanes can add to it atomically and give the same bits on every device.
//
// Choose the narrowest width that is precise enough:
//
//   width     type                       who adds       resolution   range
//   1 word    an i64, and a FixedScale   any lanes      one unit     a total below 2^63 units
//   2 words   CountedSum                 any lanes      2^-64        a total below 2^31, of fewer than 2^32 terms
//   3 words   LaneSum                    its own lane   2^-76        2^30 terms up to 2^40, and a total below 2^52
//
// No term is ever clamped, so the caller must establish the range. FixedScale::fitting scales any terms into it.
// Node factors that go into a wider sum must come from summable_factors in gpulink/counts/fixed_point.py, which
// refuses those that could overflow. The emulated build, which the tests run, also stops at a term out of range.
#pragma once

#include "runtime/team.cuh"

// This is called for every term, so only the emulated build pays for the check.
TEAM_FN void check_term([[maybe_unused]] double term, [[maybe_unused]] double limit) {
#ifdef EMULATED_LANES
  if (!(term >= 0 && term <= limit)) __builtin_trap();
#endif
}

// Converts between reals and whole units. The scale is a power of two, so scaling itself rounds nothing.
struct FixedScale {
  double units_per_one;

  // Returns the finest scale at which `total` fits in 63 bits. It leaves a small margin, so that a total
  // such as 1/2 + 1/3 + 1/6 gets the same scale however it was rounded.
  TEAM_FN static FixedScale fitting(double total) {
    const u64 exponent = bits_of(total * 1.001 + 0x1p-900) >> 52;
    return {double_of((2 * kExponentBias + 62 - exponent) << 52)};
  }

  // The value of one unit. Negating the exponent is faster than dividing.
  TEAM_FN double unit() const { return double_of((2 * kExponentBias << 52) - bits_of(units_per_one)); }

  TEAM_FN i64 nearest_units(double term) const { return i64(scaled(term) + 0.5); }
  template <class Real> TEAM_FN i64 units_below(Real term) const { return i64(scaled(term)); }
  template <class Real = double> TEAM_FN Real value_of(i64 units) const { return units * Real(unit()); }

 private:
  static constexpr u64 kExponentBias = 1023;

  template <class Real> TEAM_FN Real scaled(Real term) const {
    check_term(term * units_per_one, 0x1p63);
    return term * Real(units_per_one);
  }
};

// Adds atomically to a one-word sum. A GPU's on-chip memory adds only 32 bits without a loop of retries,
// so there the sum is added to in halves.
template <bool kOnChip> TEAM_FN void add_units(i64* sum, i64 units) {
  if (!kOnChip) return void(atomic_add(sum, units));
  u32* halves = (u32*)sum;
  const u32 low = units;
  const bool carry = low != 0 && atomic_add(halves, low) + low < low;
  atomic_add(halves + 1, u32(units >> 32) + carry);
}

// A sum and the number of its terms, as one 128-bit integer. From the top it has 32 bits for the count,
// 32 for the sum's whole part and 64 for its fraction. Zeroed memory is an empty sum.
struct alignas(16) CountedSum {
  u64 fraction, count_and_whole;

  // Returns the sum of this one term. Convert a term once, and add it to many sums.
  TEAM_FN static CountedSum of(double term) {
    check_term(term, 0x1p31 - 1);
    const i32 whole = term;
    return {u64((term - whole) * 0x1p64), 1ull << 32 | u32(whole)};
  }

  TEAM_FN i64 count() const { return count_and_whole >> 32; }
  TEAM_FN double value() const { return i32(count_and_whole) + double(i64(fraction >> 1)) * 0x1p-63; }

  // Adds one term atomically. On-chip it goes in 32-bit pieces, for the same reason as in add_units.
  template <bool kOnChip = false> TEAM_FN void add(CountedSum term) {
    if constexpr (kOnChip) {
      u32* pieces = (u32*)this;
      const u32 low = term.fraction;
      const u64 high = (term.fraction >> 32) + (atomic_add(pieces, low) + low < low);
      const u32 whole = u32(term.count_and_whole) + ((atomic_add(pieces + 1, high) + high) >> 32);
      if (whole) atomic_add(pieces + 2, whole);
      atomic_add(pieces + 3, 1);
    } else {
      const bool carry = atomic_add(&fraction, term.fraction) + term.fraction < term.fraction;
      atomic_add(&count_and_whole, term.count_and_whole + carry);
    }
  }

  // Returns the sum without some of its own terms.
  TEAM_FN CountedSum without(CountedSum part) const {
    const bool borrow = fraction < part.fraction;
    return {fraction - part.fraction, count_and_whole - part.count_and_whole - borrow};
  }
};
static_assert(sizeof(CountedSum) == 16);

// One lane's share of a sum, kept in registers. Each word has spare high bits, so adding needs no carries.
class LaneSum {
 public:
  TEAM_FN void add(double term) {
    check_term(term, 0x1p40);
    high_ += take_units(term, kHighUnit);
    middle_ += take_units(term, kMiddleUnit);
    low_ += take_units(term, kLowUnit);
  }

  // Returns the sum over all the lanes, which must call this together.
  template <class Lanes> TEAM_FN double total(const Lanes& lanes) const {
    return lanes.sum(low_) * kLowUnit + lanes.sum(middle_) * kMiddleUnit + lanes.sum(high_) * kHighUnit;
  }

 private:
  static constexpr double kHighUnit = 0x1p-10, kMiddleUnit = 0x1p-43, kLowUnit = 0x1p-76;
  i64 high_ = 0, middle_ = 0, low_ = 0;

  // Subtracts the nearest whole number of units from `rest`, and returns that number. Adding an offset whose
  // last bit is worth one unit does the rounding, and leaves the number in the low bits.
  TEAM_FN static i64 take_units(double& rest, double unit) {
    const double offset = 0x1.8p52 * unit, rounded = rest + offset;
    rest -= rounded - offset;
    return i64(bits_of(rounded)) - i64(bits_of(offset));
  }
};
