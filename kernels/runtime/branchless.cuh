// Conditional writes for conditions that a branch predictor cannot guess. A GPU's lanes skip an unwanted write.
// The CPU makes a write that changes nothing, so the address must be valid even when the write is not wanted.
#pragma once

#include "runtime/team.cuh"

TEAM_FN void add_one(u32* count, bool wanted) {
  if (wanted || !GPU_TEAMS) atomic_add(count, wanted);
}

TEAM_FN void add_place(u32* set, u32 place, bool wanted) {
  if (wanted || !GPU_TEAMS) atomic_or(set + (place >> 5), u32(wanted) << (place & 31));
}

// Adds the wanted values of a group's lanes to a list, in their order. The CPU may write just past its end.
template <class T> TEAM_FN void append(const Group& group, bool wanted, T value, T* list, i32& size) {
  const u32 adding = group.ballot(wanted);
  if (wanted || !GPU_TEAMS) list[size + popcount(adding & ((1u << group.lane()) - 1))] = value;
  size += popcount(adding);
}
