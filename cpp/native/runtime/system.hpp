// All that the kernels ask of the operating system, beyond what the standard library gives.
// It has no part in the arithmetic, and system.cpp is the only file that includes a system's headers.
#pragma once

#include <cstddef>
#include <functional>

namespace uxl::os {

// Asks for huge pages behind the memory, where the system takes such advice.
void prefer_huge_pages(void* memory, size_t bytes);

// Runs `action` in the child of each later fork. Windows has no forks.
void in_forked_children(void (*action)());

// Starts a detached thread that receives no signals, which leaves them to Python's threads.
void start_thread(std::function<void()> body);

// For a thread that must neither go on nor end.
[[noreturn]] void sleep_forever();

}  // namespace uxl::os
