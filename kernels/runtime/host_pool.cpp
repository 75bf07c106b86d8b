// The CPU back end's threads. Not OpenMP: GCC's hangs after a fork, and cannot hand control back
// to Python for Ctrl-C. The caller works too, and never waits for a thread that has not yet woken.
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

constexpr auto kSlice = 400ms;  // then Python looks for Ctrl-C and moves the progress bar
constexpr auto kChunk = 20us;   // long beside a contended atomic add, short beside any job worth sharing
constexpr auto kSpin = 200us;   // a call's launches follow each other sooner than a sleeping thread wakes

struct Job {
  RunTasks run_tasks;
  const void* kernel;
  const Launch& launch;
  Clock::time_point deadline;
  alignas(64) std::atomic<i64> next_task;

  // Chunks of tasks grow while they are quick, and shrink when they are slow or few are left.
  void work(i64 seat) {
    const std::unique_ptr<void, void (*)(void*)> shared(
        launch.shared_bytes ? std::aligned_alloc(64, (launch.shared_bytes / 64 + 1) * 64) : nullptr, std::free);
    if (launch.shared_bytes && !shared) return;  // A thread without memory leaves the tasks to the others.
    const Team team{{}, seat, (char*)shared.get(), launch.scratch + seat * launch.scratch_bytes};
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

  void run(Job& job) {
    std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn) return job.work(0);  // another Python thread has the cores for now
    hire(job.launch.teams - 1);
    post(&job, job.launch.teams - 1);
    wake_.notify_all();
    job.work(0);
    post(nullptr, 0);
    while (working_ > 0) std::this_thread::yield();
  }

 private:
  std::mutex turn_, lock_;
  std::condition_variable wake_;
  Job* job_ = nullptr;
  i64 threads_ = 0;
  std::atomic<i64> seats_{0}, working_{0};

  void hire(i64 threads) try {
    for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
  } catch (const std::exception&) {
    // At the process's limit of threads or of memory, those that exist do the work.
  }

  void post(Job* job, i64 seats) {
    std::lock_guard guard(lock_);
    job_ = job;
    seats_ = seats;
  }

  void serve() {
    while (true) {
      for (auto until = Clock::now() + kSpin; seats_ == 0 && Clock::now() < until;) std::this_thread::yield();
      std::unique_lock guard(lock_);
      if (seats_ == 0) {
        wake_.wait(guard);
        if (seats_ == 0) continue;
      }
      const i64 seat = seats_--;
      Job& job = *job_;
      ++working_;
      guard.unlock();
      job.work(seat);
      --working_;
    }
  }
};

// Never freed: its threads outlive main(). A forked child has none of them, and starts a pool of its own.
Pool& pool() {
  static std::atomic<Pool*> current{nullptr};
  Pool* found = current;
  if (!found || found->process != getpid()) current = found = new Pool;
  return *found;
}

}  // namespace

// Returns the first task that has not run, or -1 if no thread had the memory to run any.
i64 run_slice(RunTasks run_tasks, const void* kernel, const Launch& launch, i64 first) {
  Job job{run_tasks, kernel, launch, Clock::now() + kSlice, first};
  if (launch.teams > 1) pool().run(job);
  else job.work(0);
  return job.next_task == first ? -1 : lesser(job.next_task.load(), launch.tasks);
}
