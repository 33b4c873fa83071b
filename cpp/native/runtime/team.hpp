// The threads of one call. A Team releases the GIL while it lives, lends work to a pool that survives
// a fork, and turns Ctrl-C into an exception on every thread.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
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
  void for_each(Index tasks, const std::function<void(Index, int)>& body);

  // Runs body(begin, end, slot) over [0, count), in ranges of `grain`.
  template <class Body>
  void for_ranges(Index count, Index grain, Body body) {
    for_each(ceil_div(count, grain),
             [&](Index task, int slot) { body(task * grain, std::min(count, (task + 1) * grain), slot); });
  }

  // Throws if the call was cancelled. Loops check between tasks; a task that may run for longer than a
  // tenth of a second calls this itself.
  void checkpoint();

  // Runs `action` with the GIL. Only the thread that made the Team may ask.
  void call_python(const std::function<void()>& action);

 private:
  friend struct Job;
  void poll_signals();

  const int threads_;
  const std::thread::id caller_ = std::this_thread::get_id();
  void* python_state_;
  std::chrono::steady_clock::time_point next_poll_;
  std::atomic<bool> cancelled_ = false;
  std::exception_ptr error_;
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
