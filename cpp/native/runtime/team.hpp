// The threads of one call. A Team releases the GIL while it lives, lends work to a pool that survives
// a fork, and turns Ctrl-C into an exception on every thread.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runtime/matrix.hpp"

namespace uxl {

class Team {
 public:
  // Needs the GIL. Python objects must not be touched until the Team is gone.
  explicit Team(int threads);
  ~Team();
  Team(const Team&) = delete;

  // The threads that a loop started here would get: one inside another loop.
  int size() const;

  // Runs body(task, slot) for each task in [0, tasks). No two running bodies share a slot, and
  // slot < size(). The first exception stops the loop and is thrown again here.
  void for_each(Index tasks, const std::function<void(Index, int)>& body) {
    run_loop(tasks, body, "tasks", tasks, 1);
  }

  // Runs body(begin, end, slot) over [0, count), in ranges of `grain`.
  template <class Body>
  void for_ranges(Index count, Index grain, Body body) {
    run_loop(
        ceil_div(count, grain),
        [&](Index task, int slot) { body(task * grain, std::min(count, (task + 1) * grain), slot); }, "rows",
        count, grain);
  }

  // Throws if the call was cancelled. Loops check between tasks; a task that may run for longer than a
  // tenth of a second calls this itself.
  void checkpoint();

  // Runs `action` with the GIL. Only the thread that made the Team may ask.
  void call_python(const std::function<void()>& action);

  // Counts steps for a progress bar, from any thread. A `total` of zero is unknown. A kernel that counts
  // nothing is shown by the tasks of its long loops.
  void advance(const char* unit, Index total, Index steps = 1) {
    unit_.store(unit, std::memory_order_relaxed), total_.store(total, std::memory_order_relaxed);
    done_.fetch_add(steps, std::memory_order_relaxed);
  }

 private:
  friend struct Job;
  friend class Log;
  struct Loop {
    const char* unit = nullptr;
    Index total = 0, grain = 0, polls = 0;
    const std::atomic<Index>* begun = nullptr;
  };

  void run_loop(Index tasks, const std::function<void(Index, int)>& body, const char* unit, Index total,
                Index grain);
  void take_gil();
  void poll_signals();
  void show_progress();
  void print_logs(Index end);

  const int threads_;
  const bool began_before_shutdown_;
  const std::thread::id caller_ = std::this_thread::get_id();
  void* python_state_;
  std::chrono::steady_clock::time_point next_poll_;
  std::atomic<bool> cancelled_ = false;
  std::exception_ptr error_;
  std::atomic<const char*> unit_ = nullptr;
  std::atomic<Index> total_ = 0, done_ = 0;
  Loop loop_;  // the caller's outermost
  const bool is_verbose_;
  std::mutex log_mutex_;
  std::map<Index, std::string> logs_;
};

// What a solver prints about one of its problems, if the estimator is verbose. The first problem's lines
// appear as they come, and those of the others, which may be solved beside it, in order at the end.
class Log {
 public:
  // Unless it `goes_on`, it replaces any earlier log of the problem.
  Log(Team& team, Index problem, bool goes_on = false);
  explicit operator bool() const { return team_->is_verbose_; }

  template <class... Values>
  void operator()(const char* format, Values... values) const {
    if (*this) write(format, values...);
  }

 private:
  void write(const char* format, ...) const;

  Team* team_;
  Index problem_;
};

// Scratch memory for each slot of a loop, allocated when the slot first asks.
template <class T>
class Scratch {
 public:
  Scratch(const Team& team, Index count) : buffers_(team.size()), count_(count) {}

  T* operator[](int slot) {
    buffers_[slot].reserve(count_);
    return buffers_[slot].data();
  }

 private:
  std::vector<Buffer<T>> buffers_;
  Index count_;
};

// Items for one task, given the arithmetic for one item: enough to hide the hand-over, and few enough
// to balance the threads. It does not depend on the thread count, so neither do sums taken by task.
inline Index grain_for(Index operations_per_item, Index multiple) {
  constexpr Index kOperationsPerTask = 1 << 18;
  return round_up(ceil_div(kOperationsPerTask, operations_per_item + 32), multiple);
}

}  // namespace uxl
