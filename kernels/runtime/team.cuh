// The interface that every kernel uses. A kernel is a struct: its fields are the arguments, and
// run(team, task) is called once per task by all the lanes of a team. Kernels that share arguments inherit them
// from one base struct.
//
//   build                      a team is                              defined in
//   NVRTC                      1 to 32 lanes of a warp, or a block    runtime/gpu.cuh
//   host C++                   one thread                             runtime/host.h
//   host C++, emulated lanes   as on a GPU                            runtime/gpu.cuh, over tests/support/emulator/
//
// A Team, and the Group (a warp or part of one) that team.group() gives, both offer:
//   lane(), size(), leads()    this lane's number, their count, and whether it is the first
//   each(begin, end)           this lane's share of a range; neighbouring lanes get neighbouring items
//   rounds(begin, end)         the same, but all lanes loop equally often: check `i < end` yourself
//   sync()                     a barrier, and the only call that orders memory between lanes
//   sum, min, max, any         a reduction, in a fixed order; every lane gets the result
//   broadcast(value, lane)     that lane's value
//   scan(value, total)         the sum over the lanes before this one
// All lanes must make the last four kinds of call together. A Group also has ballot(condition). A Team also has:
//   index()                    its number among the teams of the launch
//   each_group(begin, end)     this group's share of a range
//   shared<T>(), scratch<T>()  the start of its on-chip and main memory, which kernels use through team_arrays.cuh
//
// atomic_add, _or, _xor, _min, _max and _cas take integers and return the old value. They are for
// memory that one team owns: on the host they are plain. Only claim() is atomic between teams.
// GPU_TEAMS is 1 where teams have many lanes, for the small types whose method differs by device.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

#ifdef __CUDACC__
#define TEAM_FN __device__ __forceinline__
#define UNROLL_4 _Pragma("unroll 4")  // A lane then has several loads in flight.
#elif defined(EMULATED_LANES)
#define TEAM_FN inline  // Forced inlining takes a minute to compile under sanitizers.
#define UNROLL_4
#else
#define TEAM_FN inline __attribute__((always_inline))
#define UNROLL_4 _Pragma("GCC unroll 4")
#endif

// Mirrored by LAUNCH in gpulink/device/kernel.py.
struct Launch {
  i64 tasks;
  i64 teams;
  i64* next_task;  // The queue that teams draw from until their time slice ends. If null, tasks go round-robin.
  char* scratch;
  i64 scratch_bytes;
  i64 shared_bytes;
};

template <class T> TEAM_FN T lesser(T a, T b) { return b < a ? b : a; }
template <class T> TEAM_FN T greater(T a, T b) { return a < b ? b : a; }

template <int kValue> struct Constant { static constexpr int value = kValue; };

// Calls body(Constant<variant>{}), where `variant` is the kernel's field of that name and is below kCount.
// A GPU compiles only the variant that is launched, which saves registers and seconds of compiling.
template <int kCount, class Body> TEAM_FN void with_variant(i64 variant, Body body) {
#ifdef __CUDACC__
  body(Constant<VARIANT>{});
#else
  if (variant == kCount - 1) body(Constant<kCount - 1>{});
  else if constexpr (kCount > 1) with_variant<kCount - 1>(variant, body);
#endif
}

// The type of a loop counter. An i64 takes two of a GPU's registers, so there it is an i32 if both bounds are.
template <class Begin, class End> struct IndexOf { using Type = i64; };
#if defined(__CUDACC__) || defined(EMULATED_LANES)
template <> struct IndexOf<i32, i32> { using Type = i32; };
#endif
template <class Begin, class End> using Counter = typename IndexOf<Begin, End>::Type;

// The numbers at, at + step, ... below stop, for use in a range-based for loop.
template <class Index> struct Strided {
  Index at, stop, step;
  TEAM_FN Strided begin() const { return *this; }
  TEAM_FN Strided end() const { return *this; }
  TEAM_FN bool operator!=(const Strided&) const { return at < stop; }
  TEAM_FN void operator++() { at += step; }
  TEAM_FN Index operator*() const { return at; }
};

// Returns the first position in [begin, end) of ascending values whose value is not below `wanted`, or end.
template <class T, class Position>
TEAM_FN Position lower_bound(const T* values, Position begin, Position end, T wanted) {
  Position length = end - begin;
  if (length == 0) return begin;
  while (length > 1) {
    Position half = length >> 1;
    begin += values[begin + half - 1] < wanted ? half : 0;
    length -= half;
  }
  return begin + (values[begin] < wanted);
}

template <class T, class Position>
TEAM_FN bool contains(const T* values, Position begin, Position end, T wanted) {
  Position found = lower_bound(values, begin, end, wanted);
  return found < end && values[found] == wanted;
}

#if defined(__CUDACC__) || defined(EMULATED_LANES)
#define GPU_TEAMS 1
#include "runtime/gpu.cuh"
#else
#define GPU_TEAMS 0
#include "runtime/host.h"
#endif
