// The kernel rows used last, in one block of a fixed size. Rows have equal length and lie end to end,
// so that when columns are dropped they close up in place and more of them fit.
#pragma once

#include <vector>

#include "runtime/panel.hpp"

namespace uxl {

class RowCache {
 public:
  // A step needs three rows at once, so that many always fit, whatever the budget.
  static constexpr Index kFewestRows = 4;

  void reset(Index keys, Index columns, double budget_bytes) {
    stride_ = stride_for(columns);
    size_ = stride_ * Index(std::max<double>(kFewestRows,
                                             std::min<double>(keys, budget_bytes / sizeof(float) / stride_)));
    memory_.reserve(size_);
    slot_of_.assign(keys, 0);
    capacity_ = size_ / stride_;
    slots_.assign(1, {});
  }

  Index capacity() const { return capacity_; }
  Index held() const { return slots_.size() - 1; }
  bool holds(Index key) const { return slot_of_[key] > 0; }

  // The key's row, which becomes the last to be evicted. If it was not held, the caller fills it.
  float* use(Index key) {
    int32_t slot = slot_of_[key];
    if (slot && capacity() >= Index(slot_of_.size()))
      return &memory_[(slot - 1) * stride_];  // none is evicted
    if (!slot && held() < capacity()) {
      slot = int32_t(slots_.size());
      slots_.push_back({0, slot, slot});
    } else if (!slot) {
      slot = slots_[0].newer;
      slot_of_[slots_[slot].key] = 0;
    }
    Slot& own = slots_[slot];
    slots_[own.older].newer = own.newer, slots_[own.newer].older = own.older;
    own = {int32_t(key), slots_[0].older, 0};
    slots_[own.older].newer = slots_[0].older = slot_of_[key] = slot;
    return &memory_[(slot - 1) * stride_];
  }

  // `kept` ascends.
  void keep_columns(const std::vector<int32_t>& kept) {
    const Index stride = stride_for(kept.size());
    for (Index slot = 0; slot < held(); ++slot) {
      const float* from = &memory_[slot * stride_];
      float* to = &memory_[slot * stride];
      for (const int32_t column : kept) *to++ = from[column];
    }
    stride_ = stride, capacity_ = size_ / stride;
  }

  // Spare room lets a loop that starts at any column read whole vectors.
  static Index stride_for(Index columns) { return round_up(columns, kPanel<double>) + 16; }

 private:
  // Slots count from one, and form a ring in the order of use, which slot zero closes.
  struct Slot {
    int32_t key, older, newer;
  };

  Buffer<float> memory_;
  Index size_ = 0, stride_ = 1, capacity_ = 0;
  std::vector<int32_t> slot_of_;
  std::vector<Slot> slots_;
};

}  // namespace uxl
