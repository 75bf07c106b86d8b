// One node's values for kWidth sources, which lie side by side in memory. A group of lanes handles them together:
// on a GPU it has a lane for each source, and on the CPU its one lane holds them all in vector registers.
#pragma once

#include "simd/pack.cuh"

template <bool kIsPack> struct PartOf { using Type = double; };
template <> struct PartOf<true> { using Type = Pack; };

template <int kWidth> struct Columns {
  using Part = typename PartOf<(kWidth > 1)>::Type;
  static constexpr int kMine = GPU_TEAMS ? 1 : kWidth;  // The columns that one lane holds.
  static constexpr int kPerPart = kWidth > 1 ? kPack : 1, kParts = kMine / kPerPart;

  Part parts[kParts];

  TEAM_FN static Columns of(double value) {
    return Columns{}.map([&](Part zero) { return value - zero; });
  }
  // Takes value(column) for each column.
  template <class Value> TEAM_FN static Columns from(const Group& group, Value value) {
    Columns made;
    for (int i = 0; i < kMine; ++i) ((double*)made.parts)[i] = value(group.lane() + i);
    return made;
  }
  TEAM_FN static Columns at(const Group& group, const double* values, i64 node) {
    Columns found;
    for (int i = 0; i < kParts; ++i) found.parts[i] = ((const Part*)(values + node * kWidth + group.lane()))[i];
    return found;
  }
  TEAM_FN void store(const Group& group, double* values, i64 node) const {
    for (int i = 0; i < kParts; ++i) ((Part*)(values + node * kWidth + group.lane()))[i] = parts[i];
  }
  // Calls visit(column, value) for each of this lane's columns.
  template <class Visit> TEAM_FN void each(const Group& group, Visit visit) const {
    for (int i = 0; i < kMine; ++i) visit(group.lane() + i, ((const double*)parts)[i]);
  }

  // Applies `function` to this and the `others`, column by column. It gets each as a Part.
  template <class Function, class... Others> TEAM_FN Columns map(Function function, Others... others) const {
    Columns result;
    for (int i = 0; i < kParts; ++i) result.parts[i] = function(parts[i], others.parts[i]...);
    return result;
  }
  TEAM_FN Columns operator+(Columns other) const { return map([](Part x, Part y) { return x + y; }, other); }
  TEAM_FN Columns operator-(Columns other) const { return map([](Part x, Part y) { return x - y; }, other); }
  TEAM_FN Columns operator*(Columns other) const { return map([](Part x, Part y) { return x * y; }, other); }
  TEAM_FN Columns operator+(double value) const { return map([&](Part x) { return x + value; }); }
  TEAM_FN Columns operator*(double value) const { return map([&](Part x) { return x * value; }); }
  TEAM_FN Columns max(Columns other) const { return map([](Part x, Part y) { return x > y ? x : y; }, other); }

  TEAM_FN bool any_positive(const Group& group) const {
    Part most = parts[0];
    for (int i = 1; i < kParts; ++i) most = parts[i] > most ? parts[i] : most;
    if constexpr (kPerPart == 1) return group.any(most > 0);
    else return fold(most, [](Pack x, Pack y) { return x > y ? x : y; }) > 0;
  }
};
