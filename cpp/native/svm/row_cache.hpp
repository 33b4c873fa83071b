// The kernel rows used last, in one block of a fixed size. Rows have equal length and lie end to end,
// so that when columns are dropped they close up in place and more of them fit.
#pragma once

#include <list>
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
    slot_of_.assign(keys, -1);
    slots_.clear();
    recent_.clear();
  }

  Index capacity() const { return size_ / stride_; }
  Index held() const { return slots_.size(); }
  bool holds(Index key) const { return slot_of_[key] >= 0; }

  // The key's row, which becomes the last to be evicted. If it was not held, the caller fills it.
  float* use(Index key) {
    if (!holds(key)) {
      if (held() < capacity()) {
        slots_.push_back({key, recent_.insert(recent_.end(), held())});
      } else {
        slot_of_[slots_[recent_.back()].key] = -1;
        slots_[recent_.back()].key = key;
      }
      slot_of_[key] = recent_.back();
    }
    recent_.splice(recent_.begin(), recent_, slots_[slot_of_[key]].place);
    return &memory_[slot_of_[key] * stride_];
  }

  // `kept` ascends.
  void keep_columns(const std::vector<int32_t>& kept) {
    const Index stride = stride_for(kept.size());
    for (Index slot = 0; slot < held(); ++slot) {
      const float* from = &memory_[slot * stride_];
      float* to = &memory_[slot * stride];
      for (const int32_t column : kept) *to++ = from[column];
    }
    stride_ = stride;
  }

  // Spare room lets a loop that starts at any column read whole vectors.
  static Index stride_for(Index columns) { return round_up(columns, kPanel<double>) + 16; }

 private:
  struct Slot {
    Index key;
    std::list<Index>::iterator place;
  };

  Buffer<float> memory_;
  Index size_ = 0, stride_ = 1;
  std::vector<Index> slot_of_;
  std::vector<Slot> slots_;
  std::list<Index> recent_;
};

}  // namespace uxl
