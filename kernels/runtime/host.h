// Teams on the CPU. Each is one thread, so barriers vanish, atomics are plain and loops vectorise.
#pragma once

#include <math.h>

TEAM_FN int popcount(u64 bits) { return __builtin_popcountll(bits); }
TEAM_FN int lowest_bit(u64 bits) { return __builtin_ctzll(bits); }
TEAM_FN int highest_bit(u64 bits) { return 63 - __builtin_clzll(bits); }
TEAM_FN u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }
TEAM_FN double double_of(u64 bits) { return __builtin_bit_cast(double, bits); }
TEAM_FN void prefetch(const void* at) { __builtin_prefetch(at); }

template <class T> TEAM_FN T replace(T* at, T value) {
  T old = *at;
  *at = value;
  return old;
}
template <class T, class V> TEAM_FN T atomic_add(T* at, V value) { return replace(at, T(*at + value)); }
template <class T, class V> TEAM_FN T atomic_or(T* at, V value) { return replace(at, T(*at | value)); }
template <class T, class V> TEAM_FN T atomic_xor(T* at, V value) { return replace(at, T(*at ^ value)); }
template <class T, class V> TEAM_FN T atomic_min(T* at, V value) { return replace(at, lesser(*at, T(value))); }
template <class T, class V> TEAM_FN T atomic_max(T* at, V value) { return replace(at, greater(*at, T(value))); }
template <class T> TEAM_FN T atomic_cas(T* at, T expected, T value) {
  return replace(at, *at == expected ? value : *at);
}
TEAM_FN i64 claim(i64* counter, i64 count) { return __atomic_fetch_add(counter, count, __ATOMIC_RELAXED); }

struct Group {
  static constexpr int size() { return 1; }
  static constexpr int lane() { return 0; }
  static constexpr bool leads() { return true; }
  TEAM_FN Strided<i64> each(i64 begin, i64 end) const { return {begin, end, 1}; }
  TEAM_FN Strided<i64> rounds(i64 begin, i64 end) const { return {begin, end, 1}; }
  TEAM_FN void sync() const {}
  TEAM_FN u32 ballot(bool condition) const { return condition; }
  TEAM_FN bool any(bool condition) const { return condition; }
  template <class T> TEAM_FN T sum(T value) const { return value; }
  template <class T> TEAM_FN T min(T value) const { return value; }
  template <class T> TEAM_FN T max(T value) const { return value; }
  template <class T> TEAM_FN T broadcast(T value, int = 0) const { return value; }
  template <class T, class Combine> TEAM_FN T reduce(T value, Combine) const { return value; }
  template <class T> TEAM_FN T scan(T value, T& total) const {
    total = value;
    return 0;
  }
};

struct Team : Group {
  char* shared_bytes;
  char* scratch_bytes;
  i64 thread;
  TEAM_FN i64 index() const { return thread; }
  TEAM_FN Group group() const { return {}; }
  TEAM_FN Strided<i64> each_group(i64 begin, i64 end) const { return {begin, end, 1}; }
  template <class T> TEAM_FN T* shared() const { return (T*)shared_bytes; }
  template <class T> TEAM_FN T* scratch() const { return (T*)scratch_bytes; }
};

using RunTasks = void (*)(const void* kernel, Team team, i64 begin, i64 end);

// Runs tasks from `first` on, on up to launch.teams threads, for one time slice. Returns the next task.
i64 run_slice(RunTasks run_tasks, const void* kernel, const Launch& launch, i64 first);

template <class Kernel>
__attribute__((flatten)) void run_tasks(const void* arguments, Team team, i64 begin, i64 end) {
  const Kernel kernel = *(const Kernel*)arguments;  // The fields of a local copy can stay in registers.
  for (i64 task = begin; task < end; ++task) kernel.run(team, task);
}

#define KERNEL(Kernel)                                                                       \
  extern "C" {                                                                               \
  __attribute__((visibility("default"))) i64 size_##Kernel = sizeof(Kernel);                 \
  __attribute__((visibility("default"))) i64 run_##Kernel(const void* kernel, const Launch* launch, i64 first) { \
    return run_slice(run_tasks<Kernel>, kernel, *launch, first);                             \
  }                                                                                          \
  }
