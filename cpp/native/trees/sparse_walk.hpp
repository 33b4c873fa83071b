// Sends 64 rows of a wide sparse matrix down a tree together, as a set with a bit for each. Most have no
// entry in a node's column and go the way of zero, so the long paths that such trees have are walked only
// once.
#pragma once

#include "trees/walkers.hpp"

namespace uxl::trees {

// Of a row's entries in one column, the last counts.
using SparseRows = Compressed<float>;

class RowSet {
 public:
  static constexpr Index kRows = 64;

  void take(const SparseRows& X, Index first, Index count) {
    if (!columns_) columns_.reset(static_cast<Column*>(std::calloc(X.cols, sizeof(Column))));
    if (!columns_) throw std::bad_alloc();
    for (const Index j : used_) columns_[j].rows = 0;
    used_.clear(), width_ = X.cols, all_ = ~uint64_t() >> (kRows - count);
    const auto each_entry = [&](auto visit) {
      for (Index i = 0; i < count; ++i)
        for (Index k = X.starts[first + i]; k < X.starts[first + i + 1]; ++k)
          visit(uint64_t(1) << i, k, X.indices[k]);
    };
    each_entry([&](uint64_t row, Index, Index j) {
      if (!columns_[j].rows) used_.push_back(j);
      columns_[j].rows |= row;
    });
    Index size = 0;
    for (const Index j : used_)
      columns_[j].first = std::exchange(size, size + std::popcount(columns_[j].rows));
    values_.reserve(size);
    each_entry([&](uint64_t row, Index k, Index j) { values_[columns_[j].place(row)] = X.values[k]; });
  }

  template <class Record>
  void walk(const Tree<Record>& tree, Index number, int32_t* leaves) const {
    struct Visit {
      uint64_t rows, at;
      Index steps_left;
    } waiting[kRows];
    waiting[0] = {all_, 0, tree.count};
    for (Index next = 0, size = 1; next < size; ++next) {
      auto [rows, at, steps_left] = waiting[next];
      for (const Record* node; !(node = tree.nodes + at)->is_leaf();) {
        const uint64_t left = node->left, right = node->right;
        if (!tree.reads_within(*node, width_)) damaged(number, "a feature is out of range, or not numeric");
        if (std::max(left, right) >= uint64_t(tree.count)) damaged(number, "a child is out of range");
        if (--steps_left == 0) damaged(number, "its nodes form a cycle");
        const Column& column = columns_[node->feature];
        uint64_t on_right = 0 <= node->threshold ? 0 : rows & ~column.rows;
        for (uint64_t own = rows & column.rows; own; own &= own - 1)
          on_right |= own & -own & -uint64_t(!(values_[column.place(own & -own)] <= node->threshold));
        if (on_right && on_right != rows)
          __builtin_prefetch(tree.nodes + right), waiting[size++] = {on_right, right, steps_left},
                                                  rows ^= on_right;
        if (on_right == rows)
          at = right;
        else
          at = left;
      }
      for (; rows; rows &= rows - 1) leaves[std::countr_zero(rows)] = at;
    }
  }

 private:
  struct Column {
    uint64_t rows;  // that have an entry in it
    Index first;    // the place of their values

    Index place(uint64_t row) const { return first + std::popcount(rows & (row - 1)); }
  };

  struct Free {
    void operator()(Column* memory) const { std::free(memory); }
  };

  std::unique_ptr<Column[], Free> columns_;  // pages that no entry touches cost nothing
  std::vector<Index> used_;
  Buffer<float> values_;
  Index width_ = 0;
  uint64_t all_ = 0;
};

}  // namespace uxl::trees
