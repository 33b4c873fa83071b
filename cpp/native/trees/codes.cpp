// Sorting without a branch on the data. A short list places each code by counting the smaller ones,
// and a long one is radix-sorted on the bits in which its codes differ.
#include "trees/codes.hpp"

namespace uxl::trees {
namespace {

constexpr Index kMostCounted = 8 * kLanes<Code>;
constexpr int kWidestDigit = 11;

void place_by_counting(const Code* codes, Index count, Entry* out) {
  Code smaller[kMostCounted];
  for (Index i = 0; i < count; i += 2 * kLanes<Code>) {
    const Vec<Code> first = load(codes + i), second = load(codes + i + kLanes<Code>);
    Vec<Code> below_first{}, below_second{};
    for (Index j = 0; j < count; ++j) {
      below_first = codes[j] < first ? below_first + 1 : below_first;
      below_second = codes[j] < second ? below_second + 1 : below_second;
    }
    store(smaller + i, below_first);
    store(smaller + i + kLanes<Code>, below_second);
  }
  uint8_t equal[kMostCounted] = {};
  for (Index i = 0; i < count; ++i) out[smaller[i] + equal[smaller[i]]++] = {codes[i], uint32_t(i)};
}

}  // namespace

const Entry* Sorter::sort(const Code* codes, Index count, Code lowest, Code highest) {
  const uint32_t base = lowest, span = uint32_t(highest) - base;
  entries_[0].reserve(count);
  Entry* sorted = entries_[0].data();
  if (count <= kMostCounted && (count <= kMostCounted / 2 || span > 2 * count)) {
    place_by_counting(codes, count, sorted);
    return sorted;
  }
  uint32_t varying = 1u << 31;
  for (Index i = 0; i < count; ++i) varying |= uint32_t(codes[i]) - base;
  const int first_bit = std::countr_zero(varying), bits = std::max<int>(std::bit_width(span >> first_bit), 1);
  const int passes = ceil_div(bits, std::clamp<int>(std::bit_width(size_t(count)), 6, kWidestDigit));
  const int width = ceil_div(bits, passes);
  const uint32_t mask = (1u << width) - 1;
  if (passes > 1) entries_[1].reserve(count);
  Entry* spare = entries_[1].data();
  for (int pass = 0; pass < passes; ++pass) {
    const int shift = first_bit + pass * width;
    const auto digit = [=](Code code) { return (uint32_t(code) - base) >> shift & mask; };
    uint32_t next[1 << kWidestDigit];
    std::fill_n(next, mask + 1, 0);
    for (Index i = 0; i < count; ++i) ++next[digit(codes[i])];
    for (uint32_t value = 0, total = 0; value <= mask; ++value) total += std::exchange(next[value], total);
    if (pass == 0) {
      for (Index i = 0; i < count; ++i) sorted[next[digit(codes[i])]++] = {codes[i], uint32_t(i)};
    } else {
      for (Index i = 0; i < count; ++i) spare[next[digit(sorted[i].code)]++] = sorted[i];
      std::swap(sorted, spare);
    }
  }
  return sorted;
}

}  // namespace uxl::trees
