// Disjoint sets that threads may join at the same time. Each item points to a lower one, or to itself.
#pragma once

#include <atomic>
#include <vector>

#include "runtime/matrix.hpp"

namespace uxl {

class Components {
  static constexpr auto kRelaxed = std::memory_order_relaxed;

 public:
  explicit Components(Index count) : parents_(count) {
    for (Index i = 0; i < count; ++i) parents_[i].store(i, kRelaxed);
  }

  int32_t find(int32_t item) {
    for (;;) {
      const int32_t parent = parents_[item].load(kRelaxed), above = parents_[parent].load(kRelaxed);
      if (parent == above) return parent;
      parents_[item].store(above, kRelaxed);
      item = above;
    }
  }

  // While others are joining, this may miss a link, and never invents one.
  bool joined(int32_t a, int32_t b) { return find(a) == find(b); }

  void join(int32_t a, int32_t b) {
    while ((a = find(a)) != (b = find(b))) {
      int32_t higher = std::max(a, b);
      if (parents_[higher].compare_exchange_weak(higher, std::min(a, b), kRelaxed)) return;
    }
  }

  // Labels the sets in the order of their first core rows, and other rows -1. item_of(row) is a row's item.
  template <class ItemOf>
  void label(const bool* core, ItemOf item_of, int64_t* labels) {
    std::vector<int32_t> numbers(parents_.size(), -1);
    int32_t next = 0;
    for (size_t row = 0; row < parents_.size(); ++row) {
      labels[row] = -1;
      if (!core[row]) continue;
      int32_t& number = numbers[find(item_of(row))];
      labels[row] = number = number < 0 ? next++ : number;
    }
  }

 private:
  std::vector<std::atomic<int32_t>> parents_;
};

}  // namespace uxl
