// The part of CUDA that kernels/runtime/gpu.cuh uses, over the lanes of lanes.cpp.
#pragma once

#include <math.h>
#include <string.h>

#define EMULATED_LANES 1

struct LaneIndex { unsigned x; };
extern "C" {
LaneIndex emulated_thread();
LaneIndex emulated_block();
int emulated_shape(int which);
char* block_memory();
long long clock64();
// Waits for the lanes of `mask` (0: the block) and returns the word that each passed.
const unsigned long long* emulated_meet(unsigned mask, unsigned long long word, bool orders_memory, int kind);
}
#define threadIdx emulated_thread()
#define blockIdx emulated_block()
#define TEAM_LANES emulated_shape(0)
#define GROUP_LANES emulated_shape(1)
#define BLOCK_LANES emulated_shape(2)

inline void __syncthreads() { emulated_meet(0, 0, true, 0); }
inline void __syncwarp(unsigned mask) { emulated_meet(mask, 0, true, 0); }

// These functions are not instrumented, because the words belong to the emulator and need no barrier of the kernel's.
#define UNWATCHED __attribute__((no_sanitize("thread"), noinline)) inline

UNWATCHED unsigned long long emulated_shuffle(unsigned mask, unsigned long long word, int lane, int size) {
  if (!(mask >> lane & 1)) __builtin_trap();
  return emulated_meet(mask, word, false, size)[lane];
}
UNWATCHED unsigned __ballot_sync(unsigned mask, bool condition) {
  const auto* words = emulated_meet(mask, condition, false, -1);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane)
    if (mask >> lane & 1) bits |= unsigned(words[lane]) << lane;
  return bits;
}
UNWATCHED bool __syncthreads_or(bool condition) {
  const auto* words = emulated_meet(0, condition, true, -1);
  bool any = false;
  for (int lane = 0; lane < BLOCK_LANES; ++lane) any |= words[lane];
  return any;
}
template <class T> T __shfl_sync(unsigned mask, T value, int from, int width) {
  unsigned long long word = 0;
  memcpy(&word, &value, sizeof(T));
  word = emulated_shuffle(mask, word, (threadIdx.x & 31 & -width) + (from & (width - 1)), sizeof(T));
  memcpy(&value, &word, sizeof(T));
  return value;
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int distance, int width) {
  return __shfl_sync(mask, value, threadIdx.x ^ distance, width);
}

template <class T> T atomicAdd(T* at, T value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }
template <class T> T atomicOr(T* at, T value) { return __atomic_fetch_or(at, value, __ATOMIC_RELAXED); }
template <class T> T atomicXor(T* at, T value) { return __atomic_fetch_xor(at, value, __ATOMIC_RELAXED); }
template <class T> T atomicCAS(T* at, T expected, T value) {
  __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
// Lanes switch only when they meet, so nothing comes between these loads and swaps.
template <class T> T atomicMin(T* at, T value) {
  T old = __atomic_load_n(at, __ATOMIC_RELAXED);
  return atomicCAS(at, old, value < old ? value : old);
}
template <class T> T atomicMax(T* at, T value) {
  T old = __atomic_load_n(at, __ATOMIC_RELAXED);
  return atomicCAS(at, old, value > old ? value : old);
}

inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffsll(unsigned long long bits) { return __builtin_ffsll(bits); }
inline int __clzll(unsigned long long bits) { return __builtin_clzll(bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
