// Teams on a GPU. The launcher defines TEAM_LANES, GROUP_LANES and BLOCK_LANES, all powers of two:
// a team of up to 32 lanes is part of a warp, and a larger one is a whole block.
#pragma once

#ifdef __CUDACC__
TEAM_FN char* block_memory() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}
#endif

// The compiler computes each loop's first address once, ahead of a team's first task, and keeps it in registers.
// A kernel that cannot spare those defines SHORT_OF_REGISTERS, which makes it reread its lane's number each time.
#if defined(__CUDACC__) && defined(SHORT_OF_REGISTERS)
TEAM_FN u32 lane_in_block() {
  u32 lane;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(lane));
  __builtin_assume(lane < BLOCK_LANES);
  return lane;
}
#else
TEAM_FN u32 lane_in_block() { return threadIdx.x; }
#endif

TEAM_FN int popcount(u64 bits) { return __popcll(bits); }
TEAM_FN int lowest_bit(u64 bits) { return __ffsll(bits) - 1; }    // bits must not be 0
TEAM_FN int highest_bit(u64 bits) { return 63 - __clzll(bits); }  // likewise
TEAM_FN u64 bits_of(double value) { return __double_as_longlong(value); }
TEAM_FN double double_of(u64 bits) { return __longlong_as_double(bits); }
TEAM_FN void prefetch(const void*) {}  // Other warps hide the wait.

template <class T, class V> TEAM_FN T atomic_add(T* at, V value) { return atomicAdd(at, T(value)); }
template <class V> TEAM_FN i64 atomic_add(i64* at, V value) { return atomicAdd((u64*)at, u64(value)); }
template <class T, class V> TEAM_FN T atomic_or(T* at, V value) { return atomicOr(at, T(value)); }
template <class T, class V> TEAM_FN T atomic_xor(T* at, V value) { return atomicXor(at, T(value)); }
template <class T, class V> TEAM_FN T atomic_min(T* at, V value) { return atomicMin(at, T(value)); }
template <class T, class V> TEAM_FN T atomic_max(T* at, V value) { return atomicMax(at, T(value)); }
template <class T> TEAM_FN T atomic_cas(T* at, T expected, T value) { return atomicCAS(at, expected, value); }
TEAM_FN i64 claim(i64* counter, i64 count) { return atomic_add(counter, count); }

// The operations that both groups and teams build on their lane(), size() and reduce().
template <class Self> struct Lanes {
  TEAM_FN const Self& self() const { return *static_cast<const Self*>(this); }
  TEAM_FN bool leads() const { return self().lane() == 0; }
  template <class Begin, class End, class Index = Counter<Begin, End>>
  TEAM_FN Strided<Index> each(Begin begin, End end) const {
    return {Index(begin) + self().lane(), Index(end), self().size()};
  }
  template <class Begin, class End> TEAM_FN auto rounds(Begin begin, End end) const {
    return each(begin, Counter<Begin, End>(end) + self().lane());
  }
  template <class T> TEAM_FN T sum(T value) const {
    return self().reduce(value, [](T a, T b) { return a + b; });
  }
  template <class T> TEAM_FN T min(T value) const {
    return self().reduce(value, [](T a, T b) { return lesser(a, b); });
  }
  template <class T> TEAM_FN T max(T value) const {
    return self().reduce(value, [](T a, T b) { return greater(a, b); });
  }
};

struct Group : Lanes<Group> {
  int width;
  TEAM_FN explicit Group(int width) : width(width) {}
  TEAM_FN int size() const { return width; }
  TEAM_FN int lane() const { return lane_in_block() & (width - 1); }
  TEAM_FN int first_in_warp() const { return lane_in_block() & 31 & -width; }
  TEAM_FN u32 mask() const { return ~0u >> (32 - width) << first_in_warp(); }
  TEAM_FN void sync() const {
    if (width > 1) __syncwarp(mask());
  }
  TEAM_FN u32 ballot(bool condition) const {
    return width == 1 ? condition : (__ballot_sync(mask(), condition) & mask()) >> first_in_warp();
  }
  TEAM_FN bool any(bool condition) const { return ballot(condition) != 0; }
  template <class T> TEAM_FN T broadcast(T value, int from = 0) const {
    return width == 1 ? value : __shfl_sync(mask(), value, from, width);
  }
  template <class T, class Combine> TEAM_FN T reduce(T value, Combine combine) const {
#pragma unroll
    for (int distance = width / 2; distance > 0; distance /= 2)
      value = combine(value, __shfl_xor_sync(mask(), value, distance, width));
    return value;
  }
  template <class T> TEAM_FN T scan(T value, T& total) const {
    T before = 0;
    total = value;
#pragma unroll
    for (int distance = 1; distance < width; distance *= 2) {
      T other = __shfl_xor_sync(mask(), total, distance, width);
      if (lane() & distance) before += other;
      total += other;
    }
    return before;
  }
};

struct Team : Lanes<Team> {
  const Launch& launch;
  TEAM_FN explicit Team(const Launch& launch) : launch(launch) {}
  TEAM_FN int size() const { return TEAM_LANES; }
  TEAM_FN int lane() const { return lane_in_block() & (TEAM_LANES - 1); }
  TEAM_FN i64 index() const { return i64(blockIdx.x) * (BLOCK_LANES / TEAM_LANES) + lane_in_block() / TEAM_LANES; }
  TEAM_FN Group group() const { return Group(GROUP_LANES); }
  template <class Begin, class End, class Index = Counter<Begin, End>>
  TEAM_FN Strided<Index> each_group(Begin begin, End end) const {
    return {Index(begin) + lane() / GROUP_LANES, Index(end), TEAM_LANES / GROUP_LANES};
  }
  template <class T> TEAM_FN T* scratch() const { return (T*)(launch.scratch + index() * launch.scratch_bytes); }
  template <class T> TEAM_FN T* shared() const {
    return (T*)(block_memory() + kExchangeBytes + lane_in_block() / TEAM_LANES * launch.shared_bytes);
  }
  TEAM_FN void sync() const {
    if (is_block()) __syncthreads();
    else warp().sync();
  }
  TEAM_FN bool any(bool condition) const { return is_block() ? __syncthreads_or(condition) : warp().any(condition); }
  template <class T> TEAM_FN T broadcast(T value, int from = 0) const {
    if (!is_block()) return warp().broadcast(value, from);
    return exchange(value, lane() == from, 0, 0);
  }
  template <class T, class Combine> TEAM_FN T reduce(T value, Combine combine) const {
    value = warp().reduce(value, combine);
    if (!is_block()) return value;
    return warps().reduce(exchange(value, warp().leads(), lane() / 32, warps().lane()), combine);
  }
  template <class T> TEAM_FN T scan(T value, T& total) const {
    T before = warp().scan(value, total);
    if (!is_block()) return before;
    T before_warp = warps().scan(exchange(total, warp().leads(), lane() / 32, warps().lane()), total);
    return warps().broadcast(before_warp, lane() / 32) + before;
  }

 private:
  static constexpr int kExchangeBytes = 256;  // a word per warp; EXCHANGE_BYTES in gpulink/device/kernel.py
  TEAM_FN bool is_block() const { return TEAM_LANES > 32; }
  TEAM_FN Group warp() const { return Group(lesser<int>(TEAM_LANES, 32)); }
  TEAM_FN Group warps() const { return Group(greater<int>(TEAM_LANES / 32, 1)); }  // a lane for each warp
  template <class T> TEAM_FN T exchange(T value, bool writes, int write_at, int read_at) const {
    T* words = (T*)block_memory();
    if (writes) words[write_at] = value;
    __syncthreads();
    value = words[read_at];
    __syncthreads();
    return value;
  }
};

// A time slice is about half a second. That hides the cost of a relaunch, and keeps Ctrl-C and progress responsive.
constexpr i64 kSliceCycles = 1000000000;

template <class Kernel> TEAM_FN void run_tasks(const Kernel& kernel, const Launch& launch) {
  Team team(launch);
  if (team.index() >= launch.teams) return;
  const i64 deadline = launch.next_task ? clock64() + kSliceCycles : 0;
  for (i64 task = team.index();; task += launch.teams) {
    if (launch.next_task) {
      if (team.leads()) task = clock64() < deadline ? claim(launch.next_task, 1) : launch.tasks;
      task = team.broadcast(task);
    }
    if (task >= launch.tasks) return;
    kernel.run(team, task);
    team.sync();
  }
}

#ifdef __CUDACC__
// The launcher's MIN_BLOCKS caps the registers, so that this many blocks fit a multiprocessor. A kernel can
// set a lower cap by defining MOST_REGISTERS.
#ifdef MOST_REGISTERS
constexpr int kBlocksAtCap = 65536 / (BLOCK_LANES * MOST_REGISTERS);
constexpr int kMinBlocks = kBlocksAtCap > MIN_BLOCKS ? kBlocksAtCap : MIN_BLOCKS;
#else
constexpr int kMinBlocks = MIN_BLOCKS;
#endif
#define KERNEL(Kernel)                                                     \
  extern "C" __global__ void __launch_bounds__(BLOCK_LANES, kMinBlocks)    \
      run_##Kernel(const Kernel kernel, const Launch launch) { run_tasks(kernel, launch); }
#else
#define KERNEL(Kernel) \
  extern "C" void run_lane(const Kernel* kernel, const Launch* launch) { run_tasks(*kernel, *launch); }
#endif
