// The best cut for any criterion, classes and outputs. A side of a cut has a sum for each channel.
// A running estimate, updated in one step for each row, rules out most cuts before they are scored.
#pragma once

#include <numbers>

#include "trees/class_counts.hpp"

namespace uxl::trees {

class ChannelSearch {
  using V = Vec<double>;
  static constexpr Index kWidth = kLanes<double>, kTabulated = 1 << 16;

 public:
  static constexpr bool kSearchesPerLane = false;

  static Summary summarise(const Problem& problem, const Rows& rows, double* totals) {
    std::fill_n(totals, problem.channels(), 0);
    double weight = 0, squares = 0;
    for (Index i = 0; i < rows.count; ++i) {
      weight += rows.w[i];
      each_part(problem, rows, i, [&](Index channel, double amount, double y) {
        totals[channel] += amount;
        squares += amount * y;
      });
    }
    if (problem.classifies())
      return {weight, class_impurity(problem, weight, [=](Index channel) { return totals[channel]; }),
              weight};
    double impurity = squares / weight;
    for (Index k = 0; k < problem.outputs; ++k) impurity -= square_as_stock(totals[k] / weight);
    return {weight, impurity / problem.outputs, squares};
  }

  static double reach(const Problem&, const Rows&) { return 0; }

  void enter(const Problem& problem, const Rows& rows) {
    problem_ = problem, rows_ = rows, pitch_ = round_up(problem.channels(), kWidth);
    sums_.reserve(3 * pitch_);
    left_ = sums_.data(), totals_ = left_ + pitch_, terms_ = totals_ + pitch_;
    std::fill(std::copy_n(rows.totals, problem.channels(), totals_), terms_, 0);
    if (problem.criterion == Criterion::kEntropy) table_ = tabulated();
    counts_.enter(problem, rows);
    total_terms_ = 0;
    for (Index c = 0; c < problem.channels(); ++c)
      total_terms_ +=
          problem.criterion == Criterion::kEntropy ? x_log_x(totals_[c]) : totals_[c] * totals_[c];
  }

  // The first of the best cuts, if it scores above `floor`.
  Cut best(const Keys& keys, double floor) {
    best_ = {floor};
    std::fill_n(left_, pitch_, 0);
    const Index cells = keys.span() * round_up(problem_.channels(), 8);
    const Index cells_per_row = problem_.criterion == Criterion::kGini ? 24 : 8 * problem_.outputs;
    if (counts_.suits(keys))
      by_counts(keys);
    else if (cells <= std::min<Index>(cells_per_row * rows_.count, 1 << 16))
      by_histogram(keys);
    else if (problem_.criterion == Criterion::kGini)
      by_sorting<Criterion::kGini>(keys);
    else if (problem_.criterion == Criterion::kEntropy)
      by_sorting<Criterion::kEntropy>(keys);
    else
      by_sorting<Criterion::kSquaredError>(keys);
    return best_;
  }

  // Sums the smaller side only.
  double score(const Code* codes, Code cut) {
    const Index count = rows_.count, left_count = sides_of(codes, count, cut).count_below;
    if (!allows(left_count)) return -kInfinity<double>;
    std::fill_n(left_, pitch_, 0);
    const unsigned flip = 2 * left_count > count ? ~0u : 0;
    double weight = 0;
    for (Index first = 0; first < count; first += kLanes<Code>) {
      const unsigned inside = (1u << std::min<Index>(count - first, kLanes<Code>)) - 1;
      for_each_bit((lanes_where(load(codes + first) <= cut) ^ flip) & inside, [&](int lane) {
        weight += rows_.w[first + lane];
        each_part(problem_, rows_, first + lane, [&](Index c, double amount, double) { left_[c] += amount; });
      });
    }
    if (!flip) return exact_score(weight);
    for (Index c = 0; c < problem_.channels(); ++c) left_[c] = totals_[c] - left_[c];
    return exact_score(rows_.summary.weight - weight);
  }

 private:
  // Calls visit(channel, amount, target) for each output of a row.
  template <class Visit>
  static UXL_INLINE void each_part(const Problem& problem, const Rows& rows, Index i, Visit visit) {
    const double w = rows.w[i];
    if (problem.outputs == 1) return visit(Index(rows.y[i]), w, 0.0);  // ScalarSearch has the regression
    const double* y = problem.Y + rows.ids[i] * problem.outputs;
    if (problem.classifies())
      for (Index k = 0; k < problem.outputs; ++k) visit(k * problem.classes + Index(y[k]), w, 0.0);
    else
      for (Index k = 0; k < problem.outputs; ++k) visit(k, w * y[k], y[k]);
  }

  template <class Amount>
  static double class_impurity(const Problem& problem, double weight, Amount amount) {
    double impurity = 0;
    if (problem.criterion == Criterion::kEntropy) {
      for (Index c = 0; c < problem.channels(); ++c) {
        if (!(amount(c) > 0)) continue;
        const double share = amount(c) / weight;
        impurity -= share * (std::log(share) / std::numbers::ln2);
      }
    } else {
      for (Index first = 0; first < problem.channels(); first += problem.classes) {
        // Whole numbers give the same sum in any order.
        double part[4] = {};
        Index c = first;
        for (; c + 4 <= first + problem.classes; c += 4)
          UXL_UNROLL for (int k = 0; k < 4; ++k) part[k] += amount(c + k) * amount(c + k);
        double squares = (part[0] + part[1]) + (part[2] + part[3]);
        for (; c < first + problem.classes; ++c) squares += amount(c) * amount(c);
        impurity += 1 - squares / (weight * weight);
      }
    }
    return problem.outputs == 1 ? impurity : impurity / problem.outputs;
  }

  static const double* tabulated() {
    static const std::vector<double> table = [] {
      std::vector<double> values(kTabulated);
      for (Index x = 1; x < kTabulated; ++x) values[x] = x * std::log(double(x));
      return values;
    }();
    return table.data();
  }

  UXL_INLINE double x_log_x(double x) const {
    if (x >= 0 && x < kTabulated && x == Index(x)) return table_[Index(x)];
    return x > 0 ? x * std::log(x) : 0;
  }

  bool allows(Index left) const {
    return (left >= problem_.min_leaf) & (rows_.count - left >= problem_.min_leaf);
  }

  double exact_score(double left_weight) const {
    const double right_weight = rows_.summary.weight - left_weight;
    const double lighter = std::min(left_weight, right_weight);
    if (!(lighter > 0) || lighter < problem_.min_weight) return -kInfinity<double>;
    const auto left = [this](Index c) { return left_[c]; };
    const auto right = [this](Index c) { return totals_[c] - left_[c]; };
    if (problem_.classifies())
      return -right_weight * class_impurity(problem_, right_weight, right) -
             left_weight * class_impurity(problem_, left_weight, left);
    double on_left = 0, on_right = 0;
    if (problem_.criterion == Criterion::kSquaredError) {
      for (Index k = 0; k < problem_.outputs; ++k)
        on_left += left(k) * left(k), on_right += right(k) * right(k);
      return on_left / left_weight + on_right / right_weight;
    }
    for (Index k = 0; k < problem_.outputs; ++k) on_left += left(k), on_right += right(k);
    const double difference = right_weight * on_left - left_weight * on_right;
    return difference * difference / (left_weight * right_weight);
  }

  void consider(double left_weight, Code code) {
    if (const double score = exact_score(left_weight); score > best_.score) best_ = {score, code};
  }

  // The relative error that a running sum over the node may reach.
  double drift() const { return 2e-15 * (rows_.count + 64) * problem_.outputs; }

  // `squares` sums the squared channels of each side, times the other side's weight.
  UXL_INLINE bool gini_may_win(double squares, double left_weight, double right_weight) const {
    const double bar = (best_.score + rows_.summary.weight * (1 - 1e-9)) * problem_.outputs;
    return !(squares < bar * left_weight * right_weight);
  }

  // `terms` sums x log x over the channels of both sides.
  UXL_INLINE bool entropy_may_win(double terms, double left_weight, double right_weight,
                                  double margin) const {
    const double sides = x_log_x(left_weight) + x_log_x(right_weight) + best_.score * std::numbers::ln2;
    return !(terms + margin < sides * problem_.outputs);
  }

  double entropy_margin() const {
    const double weight = rows_.summary.weight;
    return drift() * (std::abs(x_log_x(weight)) + std::abs(total_terms_) + weight);
  }

  void by_counts(const Keys& keys) {
    const double floor = best_.score;
    counts_.list_cuts(keys, floor + rows_.summary.weight * (1 - 1e-9), left_, [&](Code code, double weight) {
      const double score = exact_score(weight);
      if (score > best_.score || (score > floor && score == best_.score && code < best_.code))
        best_ = {score, code};
    });
  }

  void by_histogram(const Keys& keys) {
    const Index span = keys.span(), pitch = pitch_;
    double* cells = cells_.get(span * pitch);
    Pair* sizes = sizes_.get(span);  // a weight and a count
    for (Index i = 0; i < rows_.count; ++i) {
      const Index bin = keys.codes[i] - keys.lowest;
      sizes[bin] += Pair{rows_.w[i], 1};
      each_part(problem_, rows_, i,
                [=](Index c, double amount, double) { cells[bin * pitch + c] += amount; });
    }
    const double margin = problem_.criterion == Criterion::kEntropy ? entropy_margin() : 0;
    filled_.reserve(span + 1);
    Index filled = 0;
    for (Index bin = 0; bin < span; ++bin) filled_[filled] = bin, filled += sizes[bin][1] > 0;
    Pair size{};
    for (Index i = 0; i < filled; ++i) {
      const Index bin = filled_[i];
      size += std::exchange(sizes[bin], Pair{});
      const double left_weight = size[0], right_weight = rows_.summary.weight - left_weight;
      V squares{};
      for (Index c = 0; c < pitch; c += kWidth) {
        const V left = load(left_ + c) + load(cells + bin * pitch + c), right = load(totals_ + c) - left;
        store(left_ + c, left), store(cells + bin * pitch + c, V{});
        squares += left * left * right_weight + right * right * left_weight;
      }
      bool may_win = allows(Index(size[1]));
      if (problem_.criterion == Criterion::kGini) {
        may_win &= gini_may_win(fold(squares, kSum), left_weight, right_weight);
      } else if (problem_.criterion == Criterion::kEntropy) {
        double terms = 0;
        for (Index c = 0; c < problem_.channels(); ++c)
          terms += x_log_x(left_[c]) + x_log_x(totals_[c] - left_[c]);
        may_win &= entropy_may_win(terms, left_weight, right_weight, margin);
      }
      if (may_win) consider(left_weight, keys.lowest + bin);
    }
  }

  template <Criterion kCriterion>
  void by_sorting(const Keys& keys) {
    constexpr bool kGini = kCriterion == Criterion::kGini, kEntropy = kCriterion == Criterion::kEntropy;
    const Entry* sorted = sorter_.sort(keys.codes, rows_.count, keys.lowest, keys.highest);
    const double margin = kEntropy ? entropy_margin() : drift() * total_terms_;
    if constexpr (kEntropy)
      for (Index c = 0; c < problem_.channels(); ++c) terms_[c] = x_log_x(totals_[c]);
    // Under gini, `terms` and `left_terms` are the right and left sides' sums of squares.
    double left_weight = 0, terms = total_terms_, left_terms = 0;
    for (Index i = 0, end = rows_.count - problem_.min_leaf; i < end; ++i) {
      left_weight += rows_.w[sorted[i].index];
      each_part(problem_, rows_, sorted[i].index, [&](Index c, double amount, double) {
        const double before = left_[c], after = left_[c] = before + amount;
        if constexpr (kGini) {
          left_terms += amount * (before + after);
          terms -= amount * (2 * totals_[c] - (before + after));
        } else if constexpr (kEntropy) {
          const double term = x_log_x(after) + x_log_x(totals_[c] - after);
          terms += term - std::exchange(terms_[c], term);
        }
      });
      const double right_weight = rows_.summary.weight - left_weight;
      bool may_win = (sorted[i].code != sorted[i + 1].code) & (i + 1 >= problem_.min_leaf);
      if constexpr (kGini)
        may_win &= gini_may_win(left_terms * right_weight + (terms + margin) * left_weight, left_weight,
                                right_weight);
      else if constexpr (kEntropy)
        may_win &= entropy_may_win(terms, left_weight, right_weight, margin);
      if (may_win) consider(left_weight, sorted[i].code);
    }
  }

  Problem problem_;
  Rows rows_;
  Index pitch_;
  double *left_, *totals_, *terms_, total_terms_;
  const double* table_;
  Cut best_;
  Sorter sorter_;
  ClassCounts counts_;
  Buffer<double> sums_;
  Buffer<uint32_t> filled_;
  Zeros<double> cells_;
  Zeros<Pair> sizes_;
};

}  // namespace uxl::trees
