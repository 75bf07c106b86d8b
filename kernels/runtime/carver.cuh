// Divides a stretch of a team's memory into consecutive arrays, each aligned to 16 bytes. It is for arrays whose
// types or lengths vary within a launch. Get one from an array of team_arrays.cuh.
#pragma once

#include "runtime/team.cuh"

// Stops the process before a kernel can corrupt memory. A GPU has no registers to spare for the bounds, so its
// launches are checked under the emulator.
TEAM_FN void check_bound([[maybe_unused]] bool holds) {
#ifndef __CUDACC__
  if (!holds) __builtin_trap();
#endif
}

struct Carver {
  char* next;
  char* end;

  template <class T> TEAM_FN T* take(i64 count) {
    T* piece = (T*)next;
    check_bound(count * i64(sizeof(T)) <= end - next);
    next += (count * i64(sizeof(T)) + 15) & -16;
    return piece;
  }
};
