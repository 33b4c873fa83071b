// Counts equal keys, in rising order. A comparison sort would spend more on its branches than the analyzer
// on the text, so a few keys are ranked against each other in vectors, and many are sorted by radix.
#pragma once

#include <vector>

#include "runtime/simd.hpp"

namespace uxl::text {

class Tally {
 public:
  std::vector<uint32_t> keys;

  // Calls visit(key, count), and starts afresh.
  template <class Visit>
  void drain(Visit visit) {
    const Index count = keys.size();
    if (count <= kFew) {
      uint32_t sorted[kFew];
      uint8_t repeats[kFew] = {};
      rank(sorted, repeats);
      for (Index at = 0; at < count; at += repeats[at]) visit(sorted[at], repeats[at]);
    } else {
      sort();
      for (Index at = 0, end = 0; at < count; at = end) {
        while (end < count && keys[end] == keys[at]) ++end;
        visit(keys[at], end - at);
      }
    }
    keys.clear();
  }

 private:
  static constexpr Index kFew = 32 * kLanes<int32_t> > 240 ? 192 : 96;

  // Equal keys share the place of their first.
  void rank(uint32_t* sorted, uint8_t* repeats) const {
    constexpr Index kWidth = kLanes<int32_t>;
    const Index count = keys.size();
    int32_t values[kFew + kWidth], ranks[kFew];
    for (Index i = 0; i < count; ++i) values[i] = keys[i] ^ 0x80000000u;
    store(values + count, Vec<int32_t>{});
    for (Index i = 0; i < count; i += kWidth) {
      const Vec<int32_t> own = load(values + i);
      Vec<int32_t> below{};
      for (Index j = 0; j < count; ++j) below -= own > values[j];
      store(ranks + i, below);
    }
    for (Index i = 0; i < count; ++i) sorted[ranks[i]] = keys[i], ++repeats[ranks[i]];
  }

  void sort() {
    uint32_t used = 0;
    for (uint32_t key : keys) used |= key;
    spare_.resize(keys.size());
    for (int shift = 0; shift < 32 && used >> shift; shift += 8) {
      Index places[256] = {}, total = 0;
      for (uint32_t key : keys) ++places[key >> shift & 255];
      for (Index& place : places) total += std::exchange(place, total);
      for (uint32_t key : keys) spare_[places[key >> shift & 255]++] = key;
      keys.swap(spare_);
    }
  }

  std::vector<uint32_t> spare_;
};

}  // namespace uxl::text
