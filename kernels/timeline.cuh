// A graph at every level of noise, as one list of entries with a byte each: the level from which the
// entry is gone or, with kArrives, the level from which it is there.
#pragma once
#include "team.cuh"

constexpr u8 kArrives = 128, kNever = 127;  // gpulink/evaluation/timeline.py keeps levels below kNever

TEAM_FN bool is_present(u8 life, u8 level) { return (level >= (life & kNever)) == (life >= kArrives); }
