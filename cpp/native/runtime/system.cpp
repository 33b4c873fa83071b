// POSIX, which is Linux and macOS, and Windows.
#include "runtime/system.hpp"

#include <chrono>
#include <memory>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#endif

namespace uxl::os {

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

void in_forked_children([[maybe_unused]] void (*action)()) {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, action);
#endif
}

// Windows gives Ctrl-C a thread of its own. Elsewhere a new thread starts with its parent's mask.
void start_thread(std::function<void()> body) {
#ifndef _WIN32
  sigset_t all, before;
  sigfillset(&all);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> until_the_end(&before, restore);
#endif
  std::thread(std::move(body)).detach();
}

void sleep_forever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

}  // namespace uxl::os
