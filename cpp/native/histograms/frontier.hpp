// The nodes that wait to be split, as a binary heap with the greatest gain first. Its moves are those of
// Python's heapq, since they decide among equal gains, and C++ libraries differ in theirs.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace uxl::histograms {

class Frontier {
 public:
  bool is_empty() const { return heap_.empty(); }

  void push(double gain, Index node) {
    heap_.emplace_back();
    raise(heap_.size() - 1, {gain, node});
  }

  Index pop() {
    const Entry best = heap_.front(), last = heap_.back();
    heap_.pop_back();
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < heap_.size(); hole = child) {
      child += child + 1 < heap_.size() && !(heap_[child].gain > heap_[child + 1].gain);
      heap_[hole] = heap_[child];
    }
    if (!heap_.empty()) raise(hole, last);
    return best.node;
  }

 private:
  struct Entry {
    double gain;
    Index node;
  };

  void raise(size_t hole, Entry entry) {
    for (; hole > 0 && entry.gain > heap_[(hole - 1) / 2].gain; hole = (hole - 1) / 2)
      heap_[hole] = heap_[(hole - 1) / 2];
    heap_[hole] = entry;
  }

  std::vector<Entry> heap_;
};

}  // namespace uxl::histograms
