// The best split of one feature's histogram. Bins are added up one by one, in scikit-learn's order, and the
// cuts are then scored one to a vector lane, by its arithmetic. The first of equal gains wins.
#pragma once

#include <array>

#include "histograms/table.hpp"
#include "trees/codes.hpp"

namespace uxl::histograms {

struct Sums {
  double gradient, hessian;
  Index count;

  Sums operator-(const Sums& part) const {
    return {gradient - part.gradient, hessian - part.hessian, count - part.count};
  }
};

// A node's sums and value, and the range in which its children's values must lie.
struct Summary {
  Sums sums;
  double value, lower, upper;
};

using BinSet = std::array<uint32_t, kMostBins / 32>;

inline bool holds(const BinSet& set, Index bin) { return set[bin / 32] >> bin % 32 & 1; }

struct Split {
  double gain = -1;
  Sums left = {};
  Index bin = 0;
  bool missing_left = false;
  BinSet categories = {};
};

// `T` is a number, or a vector with a cut in each lane.
template <class T>
UXL_INLINE T value_of(T gradient, T hessian, const Summary& parent, double l2) {
  const T value = -gradient / (hessian + l2 + 1e-15), lower = parent.lower - T{}, upper = parent.upper - T{};
  return value < lower ? lower : value > upper ? upper : value;
}

class Search {
 public:
  Search(const Table& table, const Rules& rules, const Summary& node, const Histogram& histogram,
         Index feature)
      : rules_(rules),
        node_(node),
        feature_(table.features[feature]),
        missing_bin_(table.missing_bin),
        gradients_(histogram.gradients.data() + feature_.offset),
        hessians_(histogram.hessians.data() + feature_.offset),
        counts_(histogram.counts.data() + feature_.offset) {}

  Split best() {
    feature_.is_categorical ? search_categories() : search_thresholds();
    return best_;
  }

 private:
  using V = Vec<double>;
  static constexpr Index kWidth = kLanes<double>;
  // A category with fewer rows' worth of hessian always goes right. It also damps the others' ranking.
  static constexpr double kSupport = 10;

  void search_thresholds() {
    const Index bins = feature_.bins;
    const auto take = [&](Index bin, bool missing_left) {
      best_.bin = bin, best_.missing_left = missing_left;
    };
    if (const Index at = scan<true>(bins - 1 + feature_.has_missing, {}, [](Index i) { return i; }); at >= 0)
      take(at, false);
    if (!feature_.has_missing) return;
    if (rules_.missing_first) {
      const Sums missing{gradients_[bins], hessians_[bins], counts_[bins]};
      if (const Index at = scan<true>(bins - 1, missing, [](Index i) { return i; }); at >= 0) take(at, true);
    } else if (const Index at = scan<false>(bins - 1, {}, [bins](Index i) { return bins - 1 - i; });
               at >= 0) {
      take(bins - 2 - at, true);
    }
  }

  // Categories are ranked by their mean gradient. Up to half of them go left, from either end.
  void search_categories() {
    uint8_t order[kMostBins];
    const Index used = rank_categories(order), half = (used + 1) / 2;
    for (int end = 0; end < 2 && used > 1; ++end) {
      const auto slot = [&](Index i) -> Index { return order[end ? used - 1 - i : i]; };
      const Index at = scan<true>(half - end, {}, slot);
      if (at >= 0) best_.categories = {};
      for (Index i = 0; i <= at; ++i) {
        const Index bin = slot(i) == feature_.bins ? missing_bin_ : slot(i);
        best_.categories[bin / 32] |= 1u << bin % 32;
      }
    }
    best_.missing_left = holds(best_.categories, missing_bin_);
  }

  Index rank_categories(uint8_t* order) const {
    const double rows_per_hessian = node_.sums.count / node_.sums.hessian;
    double means[kMostBins + kWidth];
    uint8_t slots[kMostBins];
    Index used = 0;
    for (Index slot = 0; slot < feature_.bins + feature_.has_missing; ++slot) {
      means[used] = gradients_[slot] / (hessians_[slot] + kSupport), slots[used] = slot;
      used += hessians_[slot] * rows_per_hessian >= kSupport;
    }
    store(means + used, splat(kInfinity<double>));
    int32_t ranks[kMostBins + kWidth];
    for (Index i = 0; i < used; i += kWidth) {
      const V own = load(means + i);
      Vec<int64_t> below{};
      for (Index other = 0; other < used; ++other) below = means[other] < own ? below + 1 : below;
      store_as(ranks + i, below);
    }
    Index total = 0;
    for (Index i = 0; i < used; ++i) total += ranks[i], order[ranks[i]] = slots[i];
    if (2 * total != used * (used - 1)) order_ties(means, slots, used, order);
    return used;
  }

  // Equal means lie as the C library's sort leaves them, given a comparison that calls none equal.
  static void order_ties(const double* means, const uint8_t* slots, Index used, uint8_t* order) {
    struct Category {
      uint8_t slot;
      double mean;
    } categories[kMostBins];
    for (Index i = 0; i < used; ++i) categories[i] = {slots[i], means[i]};
    std::qsort(categories, used, sizeof(Category), [](const void* a, const void* b) {
      return static_cast<const Category*>(a)->mean < static_cast<const Category*>(b)->mean ? -1 : 1;
    });
    for (Index i = 0; i < used; ++i) order[i] = categories[i].slot;
  }

  // Moves `count` slots, one by one, to a side that starts as `near`. Returns the step at which it made a
  // better split than the best so far, or -1.
  template <bool kNearIsLeft, class Slot>
  UXL_INLINE Index scan(Index count, Sums near, Slot slot) {
    if (count <= 0) return -1;
    double gradient = near.gradient, hessian = near.hessian;
    int32_t rows = near.count;
    const Index too_many = node_.sums.count - rules_.min_leaf;
    Index steps = 0;
    _Pragma("GCC unroll 4") for (; steps < count; ++steps) {
      near_gradients_[steps] = gradient += gradients_[slot(steps)];
      near_hessians_[steps] = hessian += hessians_[slot(steps)];
      near_counts_[steps] = rows += counts_[slot(steps)];
      if (rows > too_many) break;
    }
    for (Index i = steps; i < steps + kWidth; ++i)
      near_gradients_[i] = near_hessians_[i] = near_counts_[i] = 0;
    const Index at = score<kNearIsLeft>(steps);
    if (at < 0) return -1;
    near = {near_gradients_[at], near_hessians_[at], near_counts_[at]};
    best_.left = kNearIsLeft ? near : node_.sums - near;
    return at;
  }

  template <bool kNearIsLeft>
  Index score(Index steps) {
    const Summary node = node_;
    const double l2 = rules_.l2, sign = feature_.monotonic, floor = std::max(best_.gain, 0.0);
    const V loss = splat(node.sums.gradient * node.value), lanes = trees::lane_numbers<double>();
    const V min_hessian = splat(rules_.min_hessian), min_leaf = splat(double(rules_.min_leaf)), none{};
    V top = splat(floor), where{};
    for (Index i = 0; i < steps; i += kWidth) {
      const V near_gradient = load(near_gradients_ + i), far_gradient = node.sums.gradient - near_gradient;
      const V near_hessian = load(near_hessians_ + i), far_hessian = node.sums.hessian - near_hessian;
      const V near_value = value_of(near_gradient, near_hessian, node, l2);
      const V far_value = value_of(far_gradient, far_hessian, node, l2);
      const V left = kNearIsLeft ? near_value : far_value, right = kNearIsLeft ? far_value : near_value;
      V gain = loss - (kNearIsLeft ? near_gradient : far_gradient) * left;
      gain -= (kNearIsLeft ? far_gradient : near_gradient) * right;
      if (sign) gain = sign * left > sign * right ? none : gain;
      const V support = load_as<double>(near_counts_ + i) < min_leaf ? min_hessian - 1 : near_hessian;
      gain = support < min_hessian ? none : gain;
      // The first cut that leaves the far side too light ends the scan.
      const V far_support = support < min_hessian ? min_hessian : far_hessian;
      if (const unsigned light = lanes_at_least(far_support < min_hessian ? none + 1 : none, none + 1))
        gain = lanes < double(std::countr_zero(light)) ? gain : none, steps = 0;
      where = gain > top ? lanes + double(i) : where, top = max(top, gain);
    }
    const double gain = trees::fold(top, trees::kGreatest);
    if (!(gain > floor)) return -1;
    best_.gain = gain;
    return Index(trees::fold(top == gain ? where : splat(double(kMostBins)), trees::kLeast));
  }

  const Rules& rules_;
  const Summary& node_;
  const Feature& feature_;
  const Index missing_bin_;
  const double *const gradients_, *const hessians_;
  const int32_t* const counts_;
  Split best_;
  alignas(64) double near_gradients_[kMostBins + 8], near_hessians_[kMostBins + 8];
  alignas(64) int32_t near_counts_[kMostBins + 8];
};

}  // namespace uxl::histograms
