// The sums over one side of a cut, added a row at a time as scikit-learn adds them, and their impurity.
// A side is a weight and a sum for each channel. Targets and weights are read where they lie, by row number.
#pragma once

#include <numbers>

#include "trees/problem.hpp"

namespace uxl::trees {

// A node's totals. Classes that it lacks would add only zeros, so of many only the others are listed.
struct Totals {
  double weight;
  Index channels, outputs;
  const double* sums;
  const uint32_t* ends;    // where each output's classes end
  const uint32_t* places;  // each class's place in the list
};

// One regression output, or one output of two classes. The sums stay in registers.
template <int kChannels>
class NarrowSide {
 public:
  NarrowSide(const Problem& problem, const Totals& totals, double*)
      : Y_(problem.Y), weights_(problem.weights), totals_(totals) {}

  static constexpr Index channels() { return kChannels; }
  double weight() const { return weight_; }
  double sum(Index channel) const { return channel ? second_ : first_; }

  void fill() { weight_ = totals_.weight, first_ = totals_.sums[0], second_ = totals_.sums[kChannels - 1]; }

  // Adds a row, or with a sign of -1 takes it away.
  UXL_INLINE void add(uint32_t id, double sign = 1) {
    const double w = sign * (weights_ ? weights_[id] : 1), amount = w * Y_[id];
    weight_ += w;
    if constexpr (kChannels == 1)
      first_ += amount;
    else
      first_ += w - amount, second_ += amount;
  }

 private:
  const double *Y_, *weights_;
  const Totals& totals_;
  double weight_ = 0, first_ = 0, second_ = 0;
};

template <bool kClassifies>
class WideSide {
 public:
  WideSide(const Problem& problem, const Totals& totals, double* room)
      : Y_(problem.Y), weights_(problem.weights), classes_(problem.classes), totals_(totals), sums_(room) {
    std::fill_n(sums_, channels(), 0);
  }

  Index channels() const { return totals_.channels; }
  double weight() const { return weight_; }
  double sum(Index channel) const { return sums_[channel]; }

  void fill() { weight_ = totals_.weight, std::copy_n(totals_.sums, channels(), sums_); }

  UXL_INLINE void add(uint32_t id, double sign = 1) {
    const Index outputs = totals_.outputs;
    const double w = sign * (weights_ ? weights_[id] : 1), *y = Y_ + id * outputs;
    weight_ += w;
    Index k = 0;
    if constexpr (kClassifies) {
      for (; k < outputs; ++k) sums_[totals_.places[k * classes_ + Index(y[k])]] += w;
    } else {
      for (; k + kLanes<double> <= outputs; k += kLanes<double>)
        store(sums_ + k, load(sums_ + k) + w * load(y + k));
      for (; k + 2 <= outputs; k += 2) {
        const Pair sum = Pair{sums_[k], sums_[k + 1]} + w * Pair{y[k], y[k + 1]};
        std::memcpy(sums_ + k, &sum, sizeof sum);
      }
      if (k < outputs) sums_[k] += w * y[k];
    }
  }

 private:
  const double *Y_, *weights_;
  Index classes_;
  const Totals totals_;
  double* sums_;
  double weight_ = 0;
};

// Moves the side's end from row `from` to row `to`: onwards, or back from the node's end if that is nearer.
template <class Side>
UXL_INLINE void advance(Side& side, const uint32_t* ids, Index count, Index from, Index to) {
  if (to - from <= count - to) {
    for (Index i = from; i < to; ++i) side.add(ids[i]);
  } else {
    side.fill();
    for (Index i = count - 1; i >= to; --i) side.add(ids[i], -1);
  }
}

// `T` is a number, or a vector with a cut in each lane.
template <class T, class Sum>
UXL_INLINE T gini(const Totals& totals, T weight, Sum sum) {
  T impurity{};
  for (Index k = 0, c = 0; k < totals.outputs; ++k) {
    T squares{};
    for (; c < totals.ends[k]; ++c) squares += sum(c) * sum(c);
    impurity += 1 - squares / (weight * weight);
  }
  return totals.outputs == 1 ? impurity : impurity / double(totals.outputs);
}

template <class Sum>
double entropy(const Totals& totals, double weight, Sum sum) {
  double impurity = 0;
  for (Index c = 0; c < totals.channels; ++c) {
    if (!(sum(c) > 0)) continue;
    const double share = sum(c) / weight;
    if (share != 1) impurity -= share * (std::log(share) / std::numbers::ln2);
  }
  return impurity / totals.outputs;
}

template <class Sum>
UXL_INLINE double impurity(Criterion criterion, const Totals& totals, double weight, double squares,
                           Sum sum) {
  if (criterion == Criterion::kGini) return gini(totals, weight, sum);
  if (criterion == Criterion::kEntropy) return entropy(totals, weight, sum);
  double variance = squares / weight;
  for (Index k = 0; k < totals.outputs; ++k) variance -= square_as_stock(sum(k) / weight);
  return totals.outputs == 1 ? variance : variance / totals.outputs;
}

}  // namespace uxl::trees
