// A loop is a Job: its caller works on it, and idle workers join while it has a free slot. Nothing
// waits for a worker to start, so a loop also finishes when no thread can be made. Teams that live at
// the same time share the largest of their budgets: workers step back as callers arrive.
#include "runtime/team.hpp"

#include <condition_variable>
#include <cstdarg>
#include <cstdio>
#include <numeric>
#include <utility>

#include "runtime/module.hpp"
#include "runtime/system.hpp"

namespace uxl {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kPollInterval = 50ms;
// Waking a sleeping thread costs about this much, so a solver's back-to-back loops are worth a spin.
constexpr auto kSpin = 100us;

struct Cancelled {};
thread_local bool inside_loop = false, verbose = false;
nb::handle progress_listener;

template <class Condition>
bool spin_until(Condition done) {
  for (const auto deadline = Clock::now() + kSpin; !done(); std::this_thread::yield())
    if (Clock::now() > deadline) return false;
  return true;
}

}  // namespace

struct Job {
  Team& team;
  const std::function<void(Index, int)>& body;
  const Index tasks;
  std::vector<int> free_slots;  // under the pool's lock
  std::atomic<Index> next_task = 0;
  std::atomic<int> helpers = 0;

  template <class Action>
  void guarded(Action action) {
    try {
      action();
    } catch (...) {
      if (!team.cancelled_.exchange(true)) team.error_ = std::current_exception();
    }
  }

  template <class Condition>
  void work(int slot, Condition may_go_on) {
    inside_loop = true;
    guarded([&] {
      for (Index task; may_go_on() && (task = next_task++) < tasks;) {
        team.checkpoint();
        body(task, slot);
      }
    });
    inside_loop = false;
  }
};

namespace {

class Pool {
 public:
  // Never destroyed, as its threads may outlive the interpreter. A forked child has none of them, and
  // perhaps a held lock, so it starts a pool of its own.
  static Pool& instance() {
    static Pool* pool = [] {
      os::in_forked_children([] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void enter(int budget) {
    std::lock_guard lock(mutex_);
    budgets_.insert(std::ranges::upper_bound(budgets_, budget), budget);
    publish_state();
  }

  void leave(int budget) {
    std::lock_guard lock(mutex_);
    if (const auto own = std::ranges::find(budgets_, budget); own != budgets_.end()) budgets_.erase(own);
    publish_state();
    if (work_waits_) wanted_.notify_one();
  }

  void run(Job& job) {
    const int places = int(job.free_slots.size());
    int calls;
    {
      std::lock_guard lock(mutex_);
      open_.push_back(&job);
      calls = std::min(places, spare_.load());
      spawn_workers(std::max(places, helping_ + calls));
      publish_state();
    }
    for (; calls > 0; --calls) wanted_.notify_one();
    job.work(0, [] { return true; });
    {
      std::lock_guard lock(mutex_);
      std::erase(open_, &job);
      publish_state();
    }
    const auto finished = [&] { return job.helpers == 0; };
    while (!spin_until(finished)) {
      job.guarded([&] { job.team.checkpoint(); });
      std::unique_lock lock(mutex_);
      left_.wait_for(lock, kPollInterval, finished);
    }
  }

 private:
  void spawn_workers(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) os::start_thread([this] { serve(); });
    } catch (const std::exception&) {
      // Out of threads or memory: the loop runs on those that exist.
    }
  }

  // The job with the fewest helpers among those that could use one more.
  Job* neediest() const {
    Job* best = nullptr;
    if (spare_ > 0)
      for (Job* job : open_)
        if (!job->free_slots.empty() && job->next_task < job->tasks &&
            (!best || job->helpers < best->helpers))
          best = job;
    return best;
  }

  // Publishes what threads read without the lock.
  void publish_state() {
    spare_ = budgets_.empty() ? 0 : budgets_.back() - int(budgets_.size()) - helping_;
    work_waits_ = neediest() != nullptr;
  }

  void serve() {
    // A thread's first exception allocates its state, which aborts if memory has run out by then.
    [[maybe_unused]] volatile int touched = std::uncaught_exceptions() + inside_loop;
    for (;;) {
      spin_until([&] { return work_waits_.load(); });
      std::unique_lock lock(mutex_);
      Job* job;
      wanted_.wait(lock, [&] { return (job = neediest()) != nullptr; });
      const int slot = job->free_slots.back();
      job->free_slots.pop_back();
      ++job->helpers;
      ++helping_;
      publish_state();
      lock.unlock();
      job->work(slot, [&] { return spare_.load(std::memory_order_relaxed) >= 0; });
      lock.lock();
      job->free_slots.push_back(slot);
      --helping_;
      publish_state();
      --job->helpers;  // last: the caller may now destroy the job
      left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable wanted_, left_;
  std::vector<Job*> open_;
  std::vector<int> budgets_;  // of the living teams, in rising order
  int workers_ = 0, helping_ = 0;
  std::atomic<int> spare_ = 0;  // threads left in the shared budget; negative when too many run
  std::atomic<bool> work_waits_ = false;
};

}  // namespace

Team::Team(int threads)
    : threads_(std::clamp(threads, 1, 4096)),
      began_before_shutdown_(Py_IsInitialized()),
      next_poll_(Clock::now() + kPollInterval),
      is_verbose_(verbose) {
  Pool::instance().enter(threads_);  // under the GIL, so that no fork from Python finds the pool half made
  python_state_ = PyEval_SaveThread();
}

Team::~Team() {
  Pool::instance().leave(threads_);
  take_gil();
  print_logs(INT64_MAX);
}

// Older Pythons end a daemon thread that asks for the GIL during shutdown. Linux then unwinds its stack,
// which would abort the process here, and other systems free that stack while workers read it. So it sleeps
// instead.
void Team::take_gil() {
  if (began_before_shutdown_ && !Py_IsInitialized()) os::sleep_forever();
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(python_state_));
  } catch (...) {
    os::sleep_forever();
  }
}

int Team::size() const { return inside_loop ? 1 : threads_; }

void Team::run_loop(Index tasks, const std::function<void(Index, int)>& body, const char* unit, Index total,
                    Index grain) {
  const int slots = int(std::min<Index>(size(), tasks));
  Job job{*this, body, tasks, std::vector<int>(std::max(slots - 1, 0))};
  const bool is_outermost = std::this_thread::get_id() == caller_ && !loop_.unit;
  if (is_outermost) loop_ = {unit, total, grain, 0, &job.next_task};
  const auto forget = [is_outermost](Loop* loop) { is_outermost ? void(*loop = {}) : void(); };
  const std::unique_ptr<Loop, decltype(forget)> until_the_end(&loop_, forget);
  if (slots <= 1) {
    for (Index task = 0; task < tasks; ++task) {
      job.next_task.store(task, std::memory_order_relaxed);
      checkpoint();
      body(task, 0);
    }
    return;
  }
  std::iota(job.free_slots.rbegin(), job.free_slots.rend(), 1);
  Pool::instance().run(job);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Team::checkpoint() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
  if (std::this_thread::get_id() == caller_ && Clock::now() >= next_poll_) poll_signals();
}

void Team::call_python(const std::function<void()>& action) {
  // Python code may start loops of its own.
  const bool was_inside = std::exchange(inside_loop, false);
  take_gil();
  std::exception_ptr raised;
  try {
    action();
  } catch (const std::exception&) {
    raised = std::current_exception();
  } catch (...) {  // as in take_gil
    os::sleep_forever();
  }
  python_state_ = PyEval_SaveThread();
  inside_loop = was_inside;
  if (raised) std::rethrow_exception(raised);
}

void Team::poll_signals() {
  call_python([this] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    // Running Python code also raises an exception that another thread has set for this one, as time
    // limits do. Only that can reach other threads than the main one, so they fight for the GIL less often.
    const nb::module_ threading = nb::module_::import_("threading");
    const bool is_main = threading.attr("main_thread")().attr("ident").equal(threading.attr("get_ident")());
    next_poll_ = Clock::now() + (is_main ? 1 : 4) * kPollInterval;
    show_progress(), print_logs(1);
  });
}

void Team::show_progress() {
  if (!progress_listener) return;
  if (const char* unit = unit_)
    progress_listener(unit, total_.load(), done_.load());
  else if (loop_.unit && ++loop_.polls > 2)
    progress_listener(loop_.unit, loop_.total, std::min(loop_.total, loop_.grain * *loop_.begun));
}

// Those of the problems before `end`. It needs the GIL, which printing may release.
void Team::print_logs(Index end) {
  for (std::string text; is_verbose_; PySys_FormatStdout("%s", text.c_str())) {
    std::lock_guard lock(log_mutex_);
    if (logs_.empty() || logs_.begin()->first >= end) return;
    text = std::move(logs_.extract(logs_.begin()).mapped());
  }
}

Log::Log(Team& team, Index problem, bool goes_on) : team_(&team), problem_(problem) {
  if (!*this || goes_on) return;
  std::lock_guard lock(team.log_mutex_);
  team.logs_.erase(problem);
}

void Log::write(const char* format, ...) const {
  char line[2048];
  va_list values;
  va_start(values, format);
  std::vsnprintf(line, sizeof line, format, values);
  va_end(values);
  std::lock_guard lock(team_->log_mutex_);
  team_->logs_[problem_] += line;
}

namespace {

const Binding binding([](nb::module_& module) {
  module.def("_report_progress_to", [](nb::callable listener) { progress_listener = listener.release(); });
  module.def("_set_verbose", [](bool on) { verbose = on; });
});

}  // namespace

}  // namespace uxl
