// Runs CUDA source on the CPU. A block's threads are fibers of one host thread, which switch where a warp or
// the block must meet, and now and then in a loop. The blocks of a cooperative launch get a host thread each,
// and take turns.
#include <math.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

struct Dimension {
  unsigned x;
};
inline thread_local Dimension threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

enum State { kReady, kAtWarp, kAtBlock, kDone };

struct Fiber {
  static constexpr size_t kStackBytes = 64 << 10;
  jmp_buf place;
  State state = kDone;
  unsigned exchanges = 0;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
};

struct Block {
  std::vector<std::unique_ptr<Fiber>> fibers;
  jmp_buf scheduler;
  std::function<void()> kernel;
  unsigned long long words[2][1024];
  unsigned loops = 0;
  sem_t turn;
  Block* next = this;  // in the ring of those that still run

  void give_way() {
    if (next != this) sem_post(&next->turn), await_turn();
  }

  void await_turn() {
    while (sem_wait(&turn)) continue;
  }
};
inline thread_local Block* block;

__attribute__((noinline)) inline void wait(State state) {
  Fiber& own = *block->fibers[threadIdx.x];
  own.state = state;
  if (!_setjmp(own.place)) _longjmp(block->scheduler, 1);
}

__attribute__((noinline)) inline void resume(unsigned thread) {
  threadIdx.x = thread;
  if (!_setjmp(block->scheduler)) _longjmp(block->fibers[thread]->place, 1);
}

__attribute__((noinline)) inline void add_fiber() {
  ucontext_t context;
  getcontext(&context);
  threadIdx.x = block->fibers.size();
  context.uc_stack = {block->fibers.emplace_back(new Fiber)->stack.get(), 0, Fiber::kStackBytes};
  makecontext(
      &context,
      [] {
        for (;; block->kernel()) wait(kDone);
      },
      0);
  if (!_setjmp(block->scheduler)) setcontext(&context);
}

// Returns whether a lane gave way in a loop. Lanes run last first, which no kernel may rely on.
inline bool run_warp(unsigned first) {
  for (;;) {
    int counts[4] = {};
    for (unsigned thread = first + 32; thread-- > first;) {
      if (block->fibers[thread]->state == kReady) resume(thread);
      ++counts[block->fibers[thread]->state];
    }
    if (counts[kReady] || !counts[kAtWarp]) return counts[kReady];
    if (counts[kAtWarp] != 32) fputs("only some lanes of a warp reach one of its steps\n", stderr), abort();
    for (unsigned thread = first; thread < first + 32; ++thread) block->fibers[thread]->state = kReady;
  }
}

inline void run_block(Block& own, unsigned number, unsigned blocks, unsigned threads) {
  block = &own, blockIdx.x = number, blockDim.x = threads, gridDim.x = blocks;
  while (own.fibers.size() < threads) add_fiber();
  for (unsigned thread = 0; thread < threads; ++thread) own.fibers[thread]->exchanges = 0;
  for (State waking = kDone;; waking = kAtBlock) {
    unsigned woken = 0;
    for (unsigned thread = 0; thread < threads; ++thread)
      if (State& state = own.fibers[thread]->state; state == waking) state = kReady, ++woken;
    if (!woken) return;
    if (woken < threads) fputs("only some threads of a block reach its barrier\n", stderr), abort();
    for (bool is_looping = true; std::exchange(is_looping, false);) {
      for (unsigned first = 0; first < threads; first += 32) is_looping |= run_warp(first);
      if (is_looping) own.give_way();
    }
  }
}

template <class... Parameters, size_t... kPlaces>
void launch(void (*kernel)(Parameters...), void** given, unsigned blocks, unsigned threads, bool cooperative,
            std::index_sequence<kPlaces...>) {
  const auto body = [=] { kernel(*static_cast<Parameters*>(given[kPlaces])...); };
  if (!cooperative || blocks == 1) {
    static thread_local Block alone;
    alone.kernel = body;
    for (unsigned number = blocks; number--;) run_block(alone, number, blocks, threads);
    return;
  }
  std::vector<Block> ring(blocks);
  std::vector<std::thread> hosts;
  for (unsigned number = 0; number < blocks; ++number)
    ring[number].kernel = body, ring[number].next = &ring[(number + 1) % blocks],
    sem_init(&ring[number].turn, 0, 0);
  for (unsigned number = 0; number < blocks; ++number) {
    hosts.emplace_back([&, number] {
      Block& own = ring[number];
      own.await_turn(), run_block(own, number, blocks, threads);
      for (Block& other : ring) other.next = other.next == &own ? own.next : other.next;
      sem_post(&own.next->turn);
    });
  }
  sem_post(&ring.back().turn);
  for (std::thread& host : hosts) host.join();
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), void** given, unsigned blocks, unsigned threads,
            bool cooperative) {
  launch(kernel, given, blocks, threads, cooperative, std::index_sequence_for<Parameters...>());
}

// Every lane's value.
template <class T>
const unsigned long long* exchange(T value) {
  unsigned long long* const words = block->words[block->fibers[threadIdx.x]->exchanges++ % 2];
  words[threadIdx.x] = 0, memcpy(&words[threadIdx.x], &value, sizeof value);
  wait(kAtWarp);
  return words + threadIdx.x / 32 * 32;
}

template <class To, class From>
To bit_cast(From value) {
  To to;
  return memcpy(&to, &value, sizeof to), to;
}

}  // namespace emulation

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local

inline void __syncthreads() { emulation::wait(emulation::kAtBlock); }
inline void __syncwarp() { emulation::wait(emulation::kAtWarp); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class T>
T __shfl_sync(unsigned, T value, int lane) {
  return emulation::bit_cast<T>(emulation::exchange(value)[lane % 32]);
}
template <class T>
T __shfl_xor_sync(unsigned all, T value, int bits) {
  return __shfl_sync(all, value, threadIdx.x % 32 ^ bits);
}
template <class T>
T __shfl_up_sync(unsigned all, T value, unsigned lanes) {
  return __shfl_sync(all, value, threadIdx.x % 32 - (threadIdx.x % 32 < lanes ? 0 : lanes));
}
inline unsigned __ballot_sync(unsigned, int holds) {
  const unsigned long long* const words = emulation::exchange(holds != 0);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= words[lane] << lane;
  return bits;
}
inline int __any_sync(unsigned all, int holds) { return __ballot_sync(all, holds) != 0; }
inline int __all_sync(unsigned all, int holds) { return __ballot_sync(all, holds) == all; }

inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline double __longlong_as_double(long long bits) { return emulation::bit_cast<double>(bits); }
inline float __uint_as_float(unsigned bits) { return emulation::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return emulation::bit_cast<unsigned>(value); }
inline long long __double_as_longlong(double value) { return emulation::bit_cast<long long>(value); }
template <class T>
T __ldg(const T* place) {
  return *place;
}

// Only one thread runs at a time.
template <class T>
T atomicAdd(T* place, T value) {
  return std::exchange(*place, *place + value);
}
template <class T>
T atomicOr(T* place, T value) {
  return std::exchange(*place, *place | value);
}
template <class T>
T atomicMin(T* place, T value) {
  return std::exchange(*place, value < *place ? value : *place);
}
template <class T>
T atomicMax(T* place, T value) {
  return std::exchange(*place, value > *place ? value : *place);
}
template <class T>
T atomicCAS(T* place, T expected, T value) {
  return std::exchange(*place, *place == expected ? value : *place);
}

// A GPU's exponential may differ from the C library's in its last bit.
inline double rough_exp(double x) {
  const double exact = exp(x);
  return exact > 1e-300 && exact < 1e300 && x
             ? __longlong_as_double(__double_as_longlong(exact) ^ (__double_as_longlong(x) >> 9 & 1))
             : exact;
}
#define exp rough_exp

// A thread that waits in a loop for another must let it run.
#define while(condition) \
  while (++emulation::block->loops % 64 ? void() : emulation::wait(emulation::kReady), condition)
