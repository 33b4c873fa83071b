// The cuts of a node, from all its columns, waiting to be scored with one in each lane of a vector.
// Each quantity of their left sides is a row of one table. The first of equal scores wins.
#pragma once

#include "trees/ordered_sums.hpp"

namespace uxl::trees {

class OrderedCuts {
  using V = Vec<double>;
  static constexpr Index kWidth = kLanes<double>, kMostCuts = 256;

 public:
  // Rows whose values are at most `value` go left.
  struct Place {
    float value;
    uint32_t choice;  // twice the column, plus one if missing values go left

    uint32_t feature() const { return choice / 2; }
    bool missing_left() const { return choice % 2; }
  };

  void enter(const Problem& problem, const Totals& totals) {
    criterion_ = problem.criterion, min_weight_ = problem.min_weight, totals_ = &totals;
    capacity = totals.channels <= 8 ? kMostCuts : std::max<Index>(8 * kMostCuts / totals.channels & -8, 8);
    pitch = capacity | 8;
    table_.reserve((totals.channels + 1) * pitch);
    size = 0, score_ = -kInfinity<double>;
  }

  // Writes a cut at `at`, which must be below `capacity`.
  template <class Side>
  static UXL_INLINE void put(double* table, Index pitch, Index at, const Side& side) {
    table[at] = side.weight();
    for (Index c = 0; c < side.channels(); ++c) table[(c + 1) * pitch + at] = side.sum(c);
  }

  // Scores the waiting cuts. Returns the place in the table of a new best one, or -1.
  Index settle() {
    const Index count = std::exchange(size, 0);
    if (criterion_ == Criterion::kEntropy) return settle_entropy(count);
    V top = splat(score_), where{};
    for (Index i = 0; i < count; i += kWidth) {
      const V score = scores(i, count, [this](auto... sides) { return exact(sides...); });
      where = score > top ? lane_numbers<double>() + double(i) : where;
      top = max(top, score);
    }
    const double score = fold(top, kGreatest);
    if (!(score > score_)) return -1;
    return accept(score, Index(fold(top == score ? where : splat(double(kMostCuts)), kLeast)));
  }

  double* table() const { return table_.data(); }
  double best_score() const { return score_; }
  bool has_best() const { return score_ > -kInfinity<double>; }

  Index size, capacity, pitch;
  Place places[kMostCuts], best;

 private:
  Index accept(double score, Index at) { return score_ = score, best = places[at], at; }

  template <class Score>
  UXL_INLINE V scores(Index i, Index count, Score score) const {
    const auto inside = lane_numbers<double>() < double(count - i);
    const double* cuts = table_.data() + i;
    const auto left = [&](Index c) { return inside ? load(cuts + (c + 1) * pitch) : V{}; };
    const auto right = [&](Index c) { return totals_->sums[c] - left(c); };
    const V left_weight = left(-1), right_weight = totals_->weight - left_weight;
    const V lighter = inside ? min(left_weight, right_weight) : splat(-kInfinity<double>);
    const V result = score(left_weight, left, right_weight, right);
    return lighter < min_weight_ ? splat(-kInfinity<double>) : result;
  }

  template <class Left, class Right>
  UXL_INLINE V exact(V left_weight, Left left, V right_weight, Right right) const {
    if (criterion_ == Criterion::kGini)
      return -right_weight * gini(*totals_, right_weight, right) -
             left_weight * gini(*totals_, left_weight, left);
    V on_left{}, on_right{};
    if (criterion_ == Criterion::kSquaredError) {
      for (Index k = 0; k < totals_->outputs; ++k)
        on_left += left(k) * left(k), on_right += right(k) * right(k);
      return on_left / left_weight + on_right / right_weight;
    }
    for (Index k = 0; k < totals_->outputs; ++k) on_left += left(k), on_right += right(k);
    const V difference = right_weight * on_left - left_weight * on_right;
    return difference * difference / (left_weight * right_weight);
  }

  // Within 1e-10 of log(x), by the series of atanh. It is NaN for an x that is tiny, or not positive.
  static UXL_INLINE V rough_log(V x) {
    using Bits = Vec<uint64_t>;
    constexpr uint64_t kOne = std::bit_cast<uint64_t>(1.0), kHalfRoot = std::bit_cast<uint64_t>(0.70710678);
    const Bits biased = (Bits(x) + (kOne - kHalfRoot)) >> 52;
    const V mantissa = V(Bits(x) - (biased << 52) + kOne);
    const V exponent = V(biased | std::bit_cast<uint64_t>(0x1p52)) - (0x1p52 + 1023);
    const V s = (mantissa - 1) / (mantissa + 1), t = s * s;
    const V series = s * (2 + t * (2. / 3 + t * (2. / 5 + t * (2. / 7 + t * (2. / 9 + t * (2. / 11))))));
    return x > 1e-250 ? exponent * std::numbers::ln2 + series : splat(std::nan(""));
  }

  // The C library's logarithm decides, but only among the cuts that an estimate cannot rule out.
  Index settle_entropy(Index count) {
    const auto estimate = [this](V weight, auto sum) {
      const V log_weight = rough_log(weight);
      V terms = 0 * log_weight;
      for (Index c = 0; c < totals_->channels; ++c)
        terms = sum(c) > 0 ? terms + sum(c) * (rough_log(sum(c)) - log_weight) : terms;
      return terms * (std::numbers::log2e / totals_->outputs);
    };
    alignas(64) double estimates[kMostCuts];
    V top = splat(score_);
    for (Index i = 0; i < count; i += kWidth) {
      const V score = scores(i, count, [&](V left_weight, auto left, V right_weight, auto right) {
        return estimate(left_weight, left) + estimate(right_weight, right);
      });
      store(estimates + i, score), top = max(top, score);
    }
    const double bar = fold(top, kGreatest) - 1e-8 * totals_->weight;
    Index found = -1;
    for (Index i = 0; i < count; ++i) {
      if (estimates[i] <= bar) continue;
      const auto left = [&](Index c) { return table_[(c + 1) * pitch + i]; };
      const auto right = [&](Index c) { return totals_->sums[c] - left(c); };
      const double left_weight = left(-1), right_weight = totals_->weight - left_weight;
      const double score = -right_weight * entropy(*totals_, right_weight, right) -
                           left_weight * entropy(*totals_, left_weight, left);
      if (score > score_) found = accept(score, i);
    }
    return found;
  }

  Criterion criterion_;
  double min_weight_, score_;
  const Totals* totals_;
  Buffer<double> table_;
};

}  // namespace uxl::trees
