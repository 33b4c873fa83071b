// A code is an integer that orders as a column's values do: a rank, or a float's own bits.
// An array of codes can be read for kSlack entries past its end.
#pragma once

#include <vector>

#include "runtime/simd.hpp"

namespace uxl::trees {

using Code = int32_t;
constexpr Code kMissing = INT32_MAX;
constexpr Index kSlack = 32;

UXL_INLINE Code code_of(float value) {
  const Code bits = std::bit_cast<Code>(value), size = bits & INT32_MAX;
  const Code ordered = bits < 0 ? -size : size;
  return size > std::bit_cast<Code>(kInfinity<float>) ? kMissing : ordered;
}

UXL_INLINE float float_of(Code code) { return std::bit_cast<float>(code < 0 ? -code | INT32_MIN : code); }

// The largest float that is not above `value`, which every float compares with as it does with `value`.
UXL_INLINE float round_down(double value) {
  const float nearest = float(value);
  const Code bits = std::bit_cast<Code>(nearest);
  return std::bit_cast<float>(bits - (nearest > value) * ((bits >> 31) | 1));
}

// Combines the lanes by halves, in fewer dependent steps than a loop takes.
template <class V, class Combine>
UXL_INLINE Element<V> fold(V vector, Combine combine) {
  constexpr int kCount = sizeof(V) / sizeof(Element<V>);
  if constexpr (kCount == 2) {
    return combine(vector[0], vector[1]);
  } else {
    typename VectorOf<Element<V>, kCount / 2>::type halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return fold(combine(halves[0], halves[1]), combine);
  }
}
constexpr auto kSum = [](auto a, auto b) { return a + b; };
constexpr auto kLeast = [](auto a, auto b) { return min(a, b); };
constexpr auto kGreatest = [](auto a, auto b) { return max(a, b); };

template <class T>
UXL_INLINE Vec<T> lane_numbers() {
  Vec<T> numbers;
  UXL_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) numbers[lane] = lane;
  return numbers;
}

// The codes on either side of a cut, and how many are at most the cut.
struct Sides {
  Code below, above;
  Index count_below;
};

inline Sides sides_of(const Code* codes, Index count, Code cut) {
  Vec<Code> below = splat(INT32_MIN), above = splat(INT32_MAX), found{};
  for (Index i = 0; i < count; i += kLanes<Code>) {
    const Vec<Code> code = lane_numbers<Code>() < Code(count - i) ? load(codes + i) : splat(INT32_MAX);
    const auto is_below = code <= cut;
    below = is_below ? max(below, code) : below;
    above = is_below ? above : min(above, code);
    found = is_below ? found + 1 : found;
  }
  return {fold(below, kGreatest), fold(above, kLeast), fold(found, kSum)};
}

// A bit for each lane in which a comparison of codes holds.
UXL_INLINE unsigned lanes_where(Vec<Code> holds) {
  return lanes_at_least(holds ? splat(1.0f) : Vec<float>{}, splat(1.0f));
}

// Whether any code is neither of the two. There is a vector of codes at least.
inline bool any_between(const Code* codes, Index count, Code lowest, Code highest) {
  for (Index i = 0; i < count; i += kLanes<Code>) {
    const Vec<Code> code = load(codes + std::min(i, count - kLanes<Code>));
    if (lanes_where((code == lowest ? splat(highest) : code) != highest)) return true;
  }
  return false;
}

struct Entry {
  Code code;
  uint32_t index;
};

class Sorter {
 public:
  // The codes, which lie in [lowest, highest], in stable order. The result lasts until the next call.
  const Entry* sort(const Code* codes, Index count, Code lowest, Code highest);

 private:
  Buffer<Entry> entries_[2];
};

}  // namespace uxl::trees
