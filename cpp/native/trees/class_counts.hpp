// Gini's cuts for a column of few codes, from a histogram of whole weights for each class in the node.
// A lane holds a run of codes, so sums run down the vectors. Floats rank the cuts, and only the best are
// listed.
#pragma once

#include "trees/problem.hpp"

namespace uxl::trees {

class ClassCounts {
  using Counts = Vec<int32_t>;
  using V = Vec<float>;
  static constexpr Index kWidth = kLanes<float>, kFewestRows = 12, kMostCells = 1 << 14;

 public:
  // Floats must hold every sum exactly.
  void enter(const Problem& problem, const Rows& rows) {
    classes_.clear();
    if (problem.criterion != Criterion::kGini || problem.outputs != 1 || problem.at_random) return;
    if (rows.count < kFewestRows || !(rows.summary.weight < 1 << 24)) return;
    places_.resize(problem.classes), totals_.clear();
    for (Index c = 0; c < problem.classes; ++c)
      if (rows.totals[c] > 0)
        places_[c] = classes_.size(), classes_.push_back(c), totals_.push_back(rows.totals[c]);
    rows_.reserve(rows.count);
    bool are_whole = true;
    for (Index i = 0; i < rows.count; ++i) {
      rows_[i] = {places_[Index(rows.y[i])], int32_t(rows.w[i])};
      are_whole &= rows_[i].weight == rows.w[i];
    }
    if (!are_whole) classes_.clear();
    count_ = rows.count, weight_ = rows.summary.weight, min_leaf_ = problem.min_leaf;
    min_weight_ = std::max(1.0, std::ceil(problem.min_weight));
  }

  // Whether it is quicker than sorting the rows.
  bool suits(const Keys& keys) const {
    if (classes_.empty() || keys.span() > kMostCells) return false;
    const Index work = steps_for(keys) * (classes_.size() + 2);
    return work <= 6 * count_ && work * kWidth <= 2 * kMostCells;
  }

  // Calls visit(code, weight) for each cut that may be the best and reach `bar`, in no order, with its left
  // side's weights in `left`. A cut's score is each side's sum of squared weights over its weight.
  template <class Visit>
  void list_cuts(const Keys& keys, double bar, double* left, Visit visit) {
    const Index steps = steps_for(keys), present = classes_.size(), pitch = steps * kWidth;
    // One more histogram counts the rows, if a leaf needs several.
    const Index histograms = present + (min_leaf_ > 1);
    int32_t* const cells = cells_.get(histograms * pitch);
    fill(keys, steps, cells);
    starts_.reserve(histograms * kWidth), scores_.reserve(pitch);
    V before{};
    for (Index c = 0; c < histograms; ++c) {
      accumulate(cells + c * pitch, steps, &starts_[c * kWidth]);
      if (c < present) before += load_as<float>(&starts_[c * kWidth]);
    }
    const auto up_to = [&](Index c, Index at) {
      return __builtin_convertvector(load(cells + c * pitch + at) + load(&starts_[c * kWidth]), V);
    };
    V top{};
    for (Index at = 0; at < pitch; at += kWidth) {
      V weight{}, left_squares{}, right_squares{};
      for (Index c = 0; c < present; ++c) {
        const V own = up_to(c, at), other = totals_[c] - own;
        weight += own, left_squares += own * own, right_squares += other * other;
      }
      V score = left_squares / weight + right_squares / (weight_ - weight);
      score = min(weight, weight_ - weight) >= min_weight_ ? score : V{};
      score = weight > std::exchange(before, weight) ? score : V{};
      if (min_leaf_ > 1)
        score = min(up_to(present, at), float(count_) - up_to(present, at)) >= float(min_leaf_) ? score : V{};
      store(&scores_[at], score), top = max(top, score);
    }
    const float highest = fold(top, kGreatest),
                least = std::max<double>(highest, bar) * (1 - 2e-7 * (present + 8));
    for (Index at = 0; highest > 0 && highest >= least && at < pitch; at += kWidth)
      for_each_bit(lanes_at_least(load(&scores_[at]), splat(least)), [&](int lane) {
        double weight = 0;
        for (Index c = 0; c < present; ++c)
          weight += left[classes_[c]] = cells[c * pitch + at + lane] + starts_[c * kWidth + lane];
        visit(Code(keys.lowest + lane * steps + at / kWidth), weight);
      });
    std::fill_n(cells, histograms * pitch, 0);
  }

 private:
  struct Row {
    int32_t place, weight;
  };

  static Index steps_for(const Keys& keys) { return std::bit_ceil(size_t(ceil_div(keys.span(), kWidth))); }

  void fill(const Keys& keys, Index steps, int32_t* __restrict cells) {
    const uint32_t shift = std::countr_zero(size_t(steps)), pitch = steps * kWidth, last = steps - 1;
    const Row* __restrict rows = rows_.data();
    const Code* __restrict codes = keys.codes, lowest = keys.lowest;
    const Index count = count_;
    cell_of_.reserve(count);
    uint32_t* __restrict cell_of = cell_of_.data();
    for (Index i = 0; i < count; ++i) {
      const uint32_t bin = codes[i] - lowest;
      cell_of[i] = rows[i].place * pitch + (bin & last) * kWidth + (bin >> shift);
    }
    Index i = 0;
    // Several rows are read before any is added, since a load may wait for a store's address.
    for (; i + 4 <= count; i += 4) {
      uint32_t at[4];
      int32_t amounts[4];
      UXL_UNROLL for (int k = 0; k < 4; ++k) at[k] = cell_of[i + k], amounts[k] = rows[i + k].weight;
      asm volatile("" ::: "memory");
      UXL_UNROLL for (int k = 0; k < 4; ++k) cells[at[k]] += amounts[k];
    }
    for (; i < count; ++i) cells[cell_of[i]] += rows[i].weight;
    if (min_leaf_ > 1)
      for (i = 0; i < count; ++i) ++cells[classes_.size() * pitch + (cell_of[i] & (pitch - 1))];
  }

  // Sums each lane in place. `starts` gets the total of the lanes before each.
  static UXL_INLINE void accumulate(int32_t* cells, Index steps, int32_t* starts) {
    Counts total{};
    for (Index step = 0; step < steps; ++step)
      store(cells + step * kWidth, total += load(cells + step * kWidth));
    Counts earlier{};
    UXL_UNROLL for (int lane = 0; lane + 1 < kWidth; ++lane) earlier +=
        total[lane] & (lane_numbers<int32_t>() > lane);
    store(starts, earlier);
  }

  std::vector<int32_t> classes_, places_;  // those in the node, and each one's place among them
  std::vector<float> totals_;
  Index count_, min_leaf_;
  float weight_, min_weight_;
  Buffer<Row> rows_;
  Buffer<uint32_t> cell_of_;
  Buffer<int32_t> starts_;
  Buffer<float> scores_;
  Zeros<int32_t> cells_;
};

}  // namespace uxl::trees
