// The working arrays that each team has to itself. A kernel declares each one as a field, the launch gives its
// length, and the launcher (gpulink/device/kernel.py) works out the offsets and the totals.
//
//   field                      launch keyword                   in the kernel
//   Scratch<i32> listed;       listed=n                         listed.of(team)      zeroed, and to be left zeroed
//   OnChip<i32> counter;       counter=1                        counter.of(team)     uninitialised
//   Movable<double> sums;      sums=n, or sums=OnChip(n)        sums.of<kOnChip>(team)
//
// `of(team, count)` also checks that the array has `count` elements, and `.length` is how many it has.
// The arrays lie in the order of their fields, each aligned to 16 bytes. One of length 0 takes no memory.
//
// For an element that is a struct, write `static_assert(sizeof(Span) == 16);` on a line of its own: the launcher reads
// the size there. Where the type or the lengths vary by variant or by task, declare an array of `char` and divide it
// with `carver(team)`, which checks its bound.
#pragma once

#include "runtime/carver.cuh"

// The launcher fills in these three words.
template <class T> struct TeamArray {
  i64 offset, length, is_on_chip;

 protected:
  template <bool kOnChip> TEAM_FN T* find(const Team& team, i64 count) const {
    check_bound(count <= length && (length == 0 || kOnChip == is_on_chip));
    return (T*)((kOnChip ? team.shared<char>() : team.scratch<char>()) + offset);
  }
  TEAM_FN Carver carver_from(T* first) const { return {(char*)first, (char*)(first + length)}; }
};

template <class T, bool kOnChip> struct PlacedArray : TeamArray<T> {
  TEAM_FN T* of(const Team& team, i64 count = 0) const { return this->template find<kOnChip>(team, count); }
  TEAM_FN Carver carver(const Team& team) const { return this->carver_from(of(team)); }
  // Only for the first array in its memory. A constant offset frees a register in the loops that use the array.
  TEAM_FN Carver leading_carver(const Team& team) const {
    check_bound(this->offset == 0);
    return this->carver_from(kOnChip ? team.shared<T>() : team.scratch<T>());
  }
  TEAM_FN void clear(const Team& team) const {
    T* elements = of(team);
    for (i64 i : team.each(0, this->length)) elements[i] = {};
  }
};
template <class T> using Scratch = PlacedArray<T, false>;
template <class T> using OnChip = PlacedArray<T, true>;

// The launch chooses the memory. The kernel must know the choice when it is compiled, since a GPU has faster
// instructions for addresses that are known to be on-chip.
template <class T> struct Movable : TeamArray<T> {
  template <bool kOnChip> TEAM_FN T* of(const Team& team, i64 count = 0) const {
    return this->template find<kOnChip>(team, count);
  }
};
