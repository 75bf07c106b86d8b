// The CPU's thread pool. It does not use OpenMP, because GCC's hangs after a fork and cannot return control to
// Python for Ctrl-C. The calling thread works too, and never waits for a thread that has not yet woken.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "runtime/team.cuh"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kSliceTime = 400ms;  // After this long, Python checks for Ctrl-C and moves the progress bar.
constexpr auto kChunk = 20us;   // A chunk of tasks takes much longer than the atomic add that claims it.
constexpr auto kSpin = 200us;   // Idle threads spin, since the next launch often comes before they could wake.

// One time slice of a launch.
struct Slice {
  RunTasks run_tasks;
  const void* kernel;
  const Launch& launch;
  Clock::time_point deadline;
  alignas(64) std::atomic<i64> next_task;

  // Chunks of tasks grow while they are quick, and shrink when they are slow or few are left.
  void work(i64 thread) {
    const std::unique_ptr<void, void (*)(void*)> shared(
        launch.shared_bytes ? std::aligned_alloc(64, (launch.shared_bytes / 64 + 1) * 64) : nullptr, std::free);
    if (launch.shared_bytes && !shared) return;  // A thread without memory leaves the tasks to the others.
    const Team team{{}, (char*)shared.get(), launch.scratch + thread * launch.scratch_bytes, thread};
    auto now = Clock::now();
    for (i64 chunk = 1;;) {
      const i64 begin = next_task.fetch_add(chunk, std::memory_order_relaxed);
      if (begin >= launch.tasks) return;
      const i64 end = lesser(begin + chunk, launch.tasks);
      run_tasks(kernel, team, begin, end);
      const auto started = replace(&now, Clock::now());
      if (now > deadline) return;
      chunk = now - started < kChunk ? 2 * chunk : chunk * kChunk / (now - started);
      chunk = greater(1LL, lesser(chunk, (launch.tasks - end) / (2 * launch.teams)));
    }
  }
};

class Pool {
 public:
  const pid_t process = getpid();

  void run(Slice& slice) {
    std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn) return slice.work(0);  // Another Python thread is using the pool.
    start_threads(slice.launch.teams - 1);
    post(&slice, slice.launch.teams - 1);
    wake_.notify_all();
    slice.work(0);
    post(nullptr, 0);
    while (working_ > 0) std::this_thread::yield();
  }

 private:
  std::mutex turn_, lock_;
  std::condition_variable wake_;
  Slice* slice_ = nullptr;
  i64 threads_ = 0;
  std::atomic<i64> vacancies_{0}, working_{0};

  void start_threads(i64 threads) try {
    for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
  } catch (const std::exception&) {
    // At the process's limit of threads or of memory, those that exist do the work.
  }

  void post(Slice* slice, i64 vacancies) {
    std::lock_guard guard(lock_);
    slice_ = slice;
    vacancies_ = vacancies;
  }

  void serve() {
    while (true) {
      for (auto until = Clock::now() + kSpin; vacancies_ == 0 && Clock::now() < until;) std::this_thread::yield();
      std::unique_lock guard(lock_);
      if (vacancies_ == 0) {
        wake_.wait(guard);
        if (vacancies_ == 0) continue;
      }
      const i64 thread = vacancies_--;
      Slice& slice = *slice_;
      ++working_;
      guard.unlock();
      slice.work(thread);
      --working_;
    }
  }
};

// The pool is never freed, because its threads outlive main().
// A forked child has none of them, and starts a pool of its own.
Pool& pool() {
  static std::atomic<Pool*> current{nullptr};
  Pool* found = current;
  if (!found || found->process != getpid()) current = found = new Pool;
  return *found;
}

}  // namespace

// Returns the first task that has not run, or -1 if no thread had the memory to run any.
i64 run_slice(RunTasks run_tasks, const void* kernel, const Launch& launch, i64 first) {
  Slice slice{run_tasks, kernel, launch, Clock::now() + kSliceTime, first};
  if (launch.teams > 1) pool().run(slice);
  else slice.work(0);
  return slice.next_task == first ? -1 : lesser(slice.next_task.load(), launch.tasks);
}
