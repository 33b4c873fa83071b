// The generators of scikit-learn's compiled code, so that a seed gives its draws.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "runtime/matrix.hpp"

namespace uxl {

// Marsaglia's xorshift32, less its top bit.
struct Xorshift {
  uint32_t state;

  uint32_t operator()() {
    state += state == 0;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return state & INT32_MAX;
  }
};

// MT19937, as in the standard library, but made and tempered a block at a time, which vectorises.
class Twister {
 public:
  explicit Twister(uint32_t seed) {
    for (uint32_t i = 0; i < kSize; ++i, seed = 1812433253u * (seed ^ seed >> 30) + i) state_[i] = seed;
  }

  // Goes on from NumPy's state: its 624 words, and then how many of them are used.
  explicit Twister(const uint32_t* saved) {
    std::copy_n(saved, kSize, state_), temper(), used_ = std::min<Index>(saved[kSize], kSize);
  }

  void save(uint32_t* saved) const { std::copy_n(state_, kSize, saved), saved[kSize] = uint32_t(used_); }

  uint32_t operator()() {
    if (used_ == kSize) refill();
    return words_[used_++];
  }

  // Lemire's unbiased integer below `end`.
  uint32_t below(uint32_t end) {
    for (;;) {
      const uint64_t product = uint64_t((*this)()) * end;
      if (uint32_t(product) >= end || uint32_t(product) >= -end % end) return product >> 32;
    }
  }

  // Fisher and Yates, from the front. The last place takes a draw too.
  void shuffle(int32_t* items, Index count) {
    for (Index i = 0; i < count; ++i) std::swap(items[i], items[i + below(count - i)]);
  }

 private:
  static constexpr int kSize = 624, kShift = 397;

  void refill() {
    const auto next = [](uint32_t own, uint32_t following, uint32_t far) {
      const uint32_t joined = (own & 0x80000000u) | (following & 0x7fffffffu);
      return far ^ joined >> 1 ^ (-(joined & 1) & 0x9908b0dfu);
    };
    uint32_t* const s = state_;
    for (int i = 0; i < kSize - kShift; ++i) s[i] = next(s[i], s[i + 1], s[i + kShift]);
    for (int i = kSize - kShift; i < kSize - 1; ++i) s[i] = next(s[i], s[i + 1], s[i + kShift - kSize]);
    s[kSize - 1] = next(s[kSize - 1], s[0], s[kShift - 1]);
    temper(), used_ = 0;
  }

  void temper() {
    for (int i = 0; i < kSize; ++i) {
      uint32_t word = state_[i] ^ state_[i] >> 11;
      word ^= word << 7 & 0x9d2c5680u, word ^= word << 15 & 0xefc60000u;
      words_[i] = word ^ word >> 18;
    }
  }

  uint32_t state_[kSize], words_[kSize];
  Index used_ = kSize;
};

}  // namespace uxl
