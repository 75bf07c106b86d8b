// A GPU's lanes as fibres, run in shuffled order, with all blocks interleaved. It serves launches
// from stdin (see device.py), each array in an allocation of its exact size.
//
// This file is not instrumented; the kernels are. ThreadSanitizer sees each lane as a thread, ordered
// only by the kernel's own barriers, so it reports a race whatever order the lanes happened to take.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "cuda.h"

extern "C" {
#ifdef WATCH_RACES
void* __tsan_get_current_fiber();
void* __tsan_create_fiber(unsigned);
void __tsan_switch_to_fiber(void*, unsigned);
void __tsan_acquire(void*);
void __tsan_release(void*);
#else
static void* __tsan_get_current_fiber() { return nullptr; }
static void* __tsan_create_fiber(unsigned) { return nullptr; }
static void __tsan_switch_to_fiber(void*, unsigned) {}
static void __tsan_acquire(void*) {}
static void __tsan_release(void*) {}
#endif
}

using i64 = long long;
using u64 = unsigned long long;

// Callers must not assume which registers survive a jump.
#define OPAQUE __attribute__((noinline, noipa))

constexpr int kMostBlocks = 2, kMostBlockLanes = MOST_LANES, kStackBytes = 1 << 18;
constexpr unsigned kWithoutOrdering = 1;

struct Context {
  void* jump[5];
  void* fiber;
};

// Where lanes meet. It has two sides, used in turn, since a quick lane may arrive again before a slow one leaves.
struct Barrier {
  int arrived, side, kind;
  u64 words[2][kMostBlockLanes];
};

struct Lane : Context {
  unsigned thread, block;
  Barrier* waits_at;
  int waits_on_side;
  bool finished;
};

static Context scheduler;
static Lane lanes[kMostBlocks][kMostBlockLanes], *current;
static Barrier barriers[kMostBlocks][kMostBlockLanes + 1][6];  // by first lane (last: the block) and log2 width
static char* shared_memory[kMostBlocks];
static int shape[3];
static i64 cycles;
static char launch_begins, launch_ends;
static void (*run_lane)(const void*, const void*);
static const void *kernel_arguments, *launch_arguments;

[[noreturn]] static void fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  _Exit(1);
}

OPAQUE static void jump_to(Context& to) { __builtin_longjmp(to.jump, 1); }

OPAQUE static void switch_context(Context& from, Context& to) {
  if (__builtin_setjmp(from.jump)) return;
  __tsan_switch_to_fiber(to.fiber, kWithoutOrdering);
  jump_to(to);
}

static void serve_launches() {
  Lane& lane = *current;
  while (true) {
    switch_context(lane, scheduler);
    __tsan_acquire(&launch_begins);
    run_lane(kernel_arguments, launch_arguments);
    __tsan_release(&launch_ends);
    lane.finished = true;
  }
}

OPAQUE static void create(Lane& lane) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {malloc(kStackBytes), 0, kStackBytes};
  makecontext(&context, serve_launches, 0);
  lane.fiber = __tsan_create_fiber(0);
  current = &lane;
  if (__builtin_setjmp(scheduler.jump)) return;
  __tsan_switch_to_fiber(lane.fiber, kWithoutOrdering);
  setcontext(&context);
}

LaneIndex emulated_thread() { return {current->thread}; }
LaneIndex emulated_block() { return {current->block}; }
int emulated_shape(int which) { return shape[which]; }
char* block_memory() { return shared_memory[current->block]; }
i64 clock64() { return cycles += 1000000; }  // so that a time slice ends within a test's few tasks

const u64* emulated_meet(unsigned mask, u64 word, bool orders_memory, int kind) {
  Lane& lane = *current;
  const int expected = mask ? __builtin_popcount(mask) : shape[2];
  const int first = mask ? (lane.thread & -32) + __builtin_ctz(mask) : kMostBlockLanes;
  Barrier& barrier = barriers[lane.block][first][mask ? __builtin_ctz(expected) : 0];
  if (barrier.arrived > 0 && barrier.kind != kind) fail("divergence: lanes met in different collective calls");
  barrier.kind = kind;
  u64* words = barrier.words[barrier.side];
  words[mask ? lane.thread & 31 : lane.thread] = word;
  if (orders_memory) __tsan_release(words);
  lane.waits_at = &barrier;
  lane.waits_on_side = barrier.side;
  if (++barrier.arrived == expected) barrier.arrived = 0, barrier.side ^= 1;
  switch_context(lane, scheduler);
  if (orders_memory) __tsan_acquire(words);
  return words;
}

static void run_grid(int blocks, i64 shared_bytes, std::mt19937& random) {
  std::vector<Lane*> live;
  for (int block = 0; block < blocks; ++block) {
    shared_memory[block] = (char*)memset(malloc(shared_bytes), 0xA5, shared_bytes);
    for (int thread = 0; thread < shape[2]; ++thread) {
      Lane& lane = lanes[block][thread];
      if (!lane.jump[0]) create(lane);
      lane.thread = thread, lane.block = block, lane.waits_at = nullptr, lane.finished = false;
      live.push_back(&lane);
    }
  }
  __tsan_release(&launch_begins);
  while (!live.empty()) {
    std::shuffle(live.begin(), live.end(), random);
    bool moved = false;
    for (Lane* lane : live) {
      if (lane->waits_at && lane->waits_at->side == lane->waits_on_side) continue;
      moved = true;
      switch_context(scheduler, *(current = lane));
    }
    if (!moved) fail("divergence: some lanes wait at a barrier that others never reach");
    live.erase(std::remove_if(live.begin(), live.end(), [](Lane* lane) { return lane->finished; }), live.end());
  }
  __tsan_acquire(&launch_ends);
  for (int block = 0; block < blocks; ++block) free(shared_memory[block]);
}

static void read_bytes(void* into, i64 size) {
  if (i64(fread(into, 1, size, stdin)) != size) _Exit(0);
}
static i64 read_number() {
  i64 number;
  read_bytes(&number, sizeof number);
  return number;
}

int main() {
  scheduler.fiber = __tsan_get_current_fiber();
  while (true) {
    std::string library(read_number(), 0);
    read_bytes(library.data(), library.size());
    void* handle = dlopen(library.c_str(), RTLD_NOW);
    if (!handle) fail(dlerror());
    run_lane = (decltype(run_lane))dlsym(handle, "run_lane");
    for (int& size : shape) size = read_number();
    const i64 blocks = read_number(), shared_bytes = read_number();
    std::mt19937 random(read_number());

    // The first two are the kernel's struct and the Launch; their pointers are patched to the others.
    std::vector<std::vector<char>> buffers(read_number());
    for (auto& buffer : buffers) {
      buffer.resize(read_number());
      buffer.reserve(1);  // an empty array is not a null one
      read_bytes(buffer.data(), buffer.size());
    }
    for (i64 pointers = read_number(); pointers > 0; --pointers) {
      char* holder = buffers[read_number()].data();
      char** pointer = (char**)(holder + read_number());
      *pointer = buffers[read_number()].data();
      *pointer += read_number();
    }
    kernel_arguments = buffers[0].data();
    launch_arguments = buffers[1].data();
    run_grid(blocks, shared_bytes, random);
    for (auto& buffer : buffers) fwrite(buffer.data(), 1, buffer.size(), stdout);
    fflush(stdout);
  }
}
