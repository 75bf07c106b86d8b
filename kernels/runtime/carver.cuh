// Hands out a team's scratch or on-chip memory as consecutive arrays, each aligned to 16 bytes.
#pragma once

#include "runtime/team.cuh"

struct Carver {
  char* next;
  template <class T> TEAM_FN T* take(i64 count) {
    T* piece = (T*)next;
    next += (count * i64(sizeof(T)) + 15) & -16;
    return piece;
  }
};
