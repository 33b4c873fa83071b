// Blocks that work on one problem in step. They must run at once, so more than one needs a cooperative
// launch. Each word of a message travels with the number of its round, so that reading one needs no memory
// fence.
#pragma once

#include "prelude.cuh"

// A bid in `Group::elect`. The greatest key wins, and among equal keys the greatest tie.
struct Bid {
  Bits key;
  unsigned tie;
  int flag;  // comes back as whether any bid had it
};

// The lane with the winning bid.
DEVICE int winning_lane(Bits key, unsigned tie) {
  bool leads = unsigned(key >> 32) == warp_greatest(unsigned(key >> 32));
  leads &= unsigned(key) == warp_greatest(leads ? unsigned(key) : 0);
  leads &= tie == warp_greatest(leads ? tie : 0);
  return __ffs(__ballot_sync(kAllLanes, leads)) - 1;
}

// The winner among `count` bids in shared memory. Each warp finds it for itself.
template <class T>
DEVICE T winner_of(const T* bids, int count) {
  int best = least(lane(), count - 1), flag = bids[best].flag;
  for (int at = lane() + kWarp; at < count; at += kWarp) {
    const T &bid = bids[at], &leader = bids[best];
    if (bid.key > leader.key || (bid.key == leader.key && bid.tie > leader.tie)) best = at;
    flag |= bid.flag;
  }
  T winner = bids[__shfl_sync(kAllLanes, best, winning_lane(bids[best].key, bids[best].tie))];
  winner.flag = __any_sync(kAllLanes, flag);
  return winner;
}

class Group {
 public:
  // As in groups.py.
  static constexpr int kMostBlocks = 160, kMostWords = 10, kCounterWords = 16;

  // Each run of `size` blocks is a group. `mail` is zero at the launch.
  DEVICE Group(Bits* mail, int size)
      : size(size),
        place(blockIdx.x % size),
        number(blockIdx.x / size),
        counter_(mail + Index(number) * (kCounterWords + 2 * size * kMostWords)) {}

  const int size, place, number;

  DEVICE int thread() const { return place * blockDim.x + threadIdx.x; }
  DEVICE int threads() const { return size * blockDim.x; }

  // Afterwards every thread sees what any has written.
  DEVICE void synchronise() {
    __syncthreads();
    if (size == 1) return;
    arrivals_ += size;
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(counter_, 1ULL);
      while (*static_cast<volatile Bits*>(counter_) < arrivals_) continue;
      __threadfence();
    }
    __syncthreads();
  }

  // Every thread gets the winning bid. `T` derives from `Bid`.
  template <class T>
  DEVICE T elect(T own) {
    constexpr int kWords = sizeof(T) / 4;
    static_assert(kWords <= kMostWords);
    __shared__ T by_warp[2][kWarp], by_block[kMostBlocks];
    const int half = ++round_ % 2;
    own.flag = __any_sync(kAllLanes, own.flag);
    if (lane() == winning_lane(own.key, own.tie)) by_warp[half][warp()] = own;
    __syncthreads();
    if (size == 1) return winner_of(by_warp[half], blockDim.x / kWarp);

    volatile Bits* const words = counter_ + kCounterWords + half * size * kMostWords;
    if (warp() == 0) {
      const T best = winner_of(by_warp[half], blockDim.x / kWarp);
      unsigned parts[kWords], part = 0;
      memcpy(parts, &best, sizeof best);
      UNROLL for (int k = 0; k < kWords; ++k) part = lane() == k ? parts[k] : part;
      if (lane() < kWords) words[place * kWords + lane()] = Bits(round_) << 32 | part;
    }
    for (int at = threadIdx.x; at < size * kWords; at += blockDim.x) {
      Bits word;
      while ((word = words[at]) >> 32 != round_) continue;
      const unsigned part = unsigned(word);
      memcpy(__builtin_assume_aligned(reinterpret_cast<char*>(by_block) + 4 * at, 4), &part, 4);
    }
    __syncthreads();
    return winner_of(by_block, size);
  }

 private:
  Bits* const counter_;
  Bits arrivals_ = 0;
  unsigned round_ = 0;
};
