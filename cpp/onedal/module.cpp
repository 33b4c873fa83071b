// The module's entry point, oneDAL's errors as Python exceptions, and its process-wide thread count.
#include <pthread.h>
#include <services/env_detect.h>
#include <services/library_version_info.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <oneapi/dal/detail/cpu.hpp>
#include <oneapi/dal/exceptions.hpp>
#include <thread>
#include <vector>

#include "bindings.hpp"

namespace bindings {
namespace {

std::vector<void (*)(nb::module_&)>& registered() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

// oneDAL sizes its buffers by one global thread count, and a child forked during a call inherits held
// locks. So a change of the count, or a fork, waits for the running calls and holds back new ones.
class Gate {
 public:
  static Gate& instance() {
    static Gate* gate = [] {
      pthread_atfork([] { gate->close_for_fork(); }, [] { gate->mutex_.unlock(); }, [] { gate = new Gate; });
      return new Gate;
    }();
    return *gate;
  }

  void enter(int threads) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_ == 0; });
    if (threads != threads_) {
      drain(lock);
      if (threads_ == 0) usual_ = int(environment().getNumberOfThreads());
      environment().setNumberOfThreads(threads_ = threads);
    }
    ++running_;
  }

  void leave() {
    std::lock_guard lock(mutex_);
    --running_;
    restore();
    asleep_at_ = std::chrono::steady_clock::now() + kWindDown;
    changed_.notify_all();
  }

  // Opens or closes a series of calls, between which the count stays: each change wakes TBB's workers.
  void series(bool opens) {
    std::lock_guard lock(mutex_);
    series_ = std::max(0, series_ + (opens ? 1 : -1));  // a forked child has only the end of one
    restore();
  }

 private:
  // After a call TBB's workers go on taking its locks for about a millisecond, and longer on a busy
  // machine. Nothing says when they sleep. Without this wait, one child in a hundred hung.
  static constexpr std::chrono::milliseconds kWindDown{50};

  static daal::services::Environment& environment() { return *daal::services::Environment::getInstance(); }

  // The count is also TBB's limit for the whole process, which other libraries' calls must not inherit.
  void restore() {
    if (running_ == 0 && series_ == 0 && threads_ < usual_)
      environment().setNumberOfThreads(threads_ = usual_);
  }

  void drain(std::unique_lock<std::mutex>& lock) {
    ++waiting_;
    changed_.wait(lock, [&] { return running_ == 0; });
    --waiting_;
    changed_.notify_all();
  }

  void close_for_fork() {
    std::unique_lock lock(mutex_);
    drain(lock);
    std::this_thread::sleep_until(asleep_at_);
    lock.release();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int running_ = 0, waiting_ = 0, series_ = 0, threads_ = 0, usual_ = 0;
  std::chrono::steady_clock::time_point asleep_at_;
};

// The host and device modules share oneDAL's threads, so both use the gate of whichever was loaded first.
struct GateAccess {
  void (*enter)(int threads);
  void (*leave)();
  void (*series)(bool opens);
};
const GateAccess* gate;

void find_gate() {
  static const GateAccess own{[](int threads) { Gate::instance().enter(threads); },
                              [] { Gate::instance().leave(); },
                              [](bool opens) { Gate::instance().series(opens); }};
  const nb::object package = nb::module_::import_("onedal_bindings");
  if (!nb::hasattr(package, "_gate")) {
    Gate::instance();
    package.attr("_gate") = nb::capsule(&own);
  }
  gate = static_cast<const GateAccess*>(nb::cast<nb::capsule>(package.attr("_gate")).data());
}

void translate(const std::exception_ptr& thrown, void* own_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const dal::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const dal::logic_error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const dal::exception& error) {
    PyErr_SetString(static_cast<PyObject*>(own_error), error.what());
#ifdef ONEDAL_DATA_PARALLEL
  } catch (const sycl::exception& error) {
    const bool is_full = error.code() == sycl::errc::memory_allocation;
    PyErr_SetString(is_full ? PyExc_MemoryError : static_cast<PyObject*>(own_error), error.what());
#endif
  }
}

const char* instruction_set() {
  switch (dal::detail::detect_onedal_cpu_extension()) {
#if defined(TARGET_X86_64)
    case dal::detail::cpu_extension::avx512:
      return "avx512";
    case dal::detail::cpu_extension::avx2:
      return "avx2";
#elif defined(TARGET_ARM)
    case dal::detail::cpu_extension::sve:
      return "sve";
#endif
    default:
      return "baseline";
  }
}

}  // namespace

Binding::Binding(void (*define)(nb::module_&)) { registered().push_back(define); }

Computing::Computing(int threads) : python_state_(PyEval_SaveThread()) {
  gate->enter(std::clamp<int>(threads, 1, std::max(1u, std::thread::hardware_concurrency())));
}

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// would abort the process here. Such a thread sleeps instead.
Computing::~Computing() {
  gate->leave();
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(python_state_));
  } catch (...) {
    for (;;) pause();
  }
}

}  // namespace bindings

#define EXPANDED_MODULE(name, variable) NB_MODULE(name, variable)

EXPANDED_MODULE(BINDINGS_MODULE, module) {
  using namespace bindings;
  nb::set_leak_warnings(false);  // a daemon thread may be in a call at exit
  find_gate();
  nb::object error = nb::module_::import_("onedal_bindings._errors").attr("OneDALError");
  nb::register_exception_translator(translate, error.release().ptr());
  auto target = nb::class_<Target>(module, "Target");
#ifdef ONEDAL_DATA_PARALLEL
  target.def("__init__", [](Target* self, int threads, nb::capsule queue) {
    new (self) Target{threads, *static_cast<sycl::queue*>(queue.data("SyclQueueRef"))};
  });
#else
  target.def(nb::init<int>());
#endif
  module.def("version", [] {
    const daal::services::LibraryVersionInfo info;
    return nb::make_tuple(info.majorVersion, info.minorVersion, info.updateVersion);
  });
  module.def("series", [](bool opens) { gate->series(opens); });
  module.def("instruction_set", instruction_set);
  for (auto define : registered()) define(module);
}
