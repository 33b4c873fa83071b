// The best cut where a row's target is one number: one regression output, or two classes under gini.
// A side of a cut is then a pair, its weight and its weighted sum, and a vector scores several cuts.
#pragma once

#include "trees/problem.hpp"

namespace uxl::trees {

class ScalarSearch {
  using V = Vec<double>;
  static constexpr Index kWidth = kLanes<double>;
  static constexpr Index kFewestPruned = 192, kMostBins = 2048;

 public:
  static constexpr bool kSearchesPerLane = true;

  static bool can_search(const Problem& problem) {
    return problem.outputs == 1 &&
           (!problem.classifies() || (problem.criterion == Criterion::kGini && problem.classes == 2));
  }

  static UXL_INLINE Summary summarise(const Problem& problem, const Rows& rows, double* totals) {
    V weights{}, sums{}, squared{};
    for (Index i = 0; i < rows.count; i += kWidth) {
      const auto inside = lane_numbers<double>() < double(rows.count - i);
      const V w = inside ? load(rows.w + i) : V{}, y = inside ? load(rows.y + i) : V{};
      weights += w, sums += w * y, squared += w * y * y;
    }
    const double weight = fold(weights, kSum), sum = fold(sums, kSum), squares = fold(squared, kSum);
    totals[problem.classes - 1] = sum;
    if (!problem.classifies()) return {weight, squares / weight - square_as_stock(sum / weight), squares};
    totals[0] = weight - sum;
    return {weight, 1 - (totals[0] * totals[0] + sum * sum) / (weight * weight), weight};
  }

  static double reach(const Problem& problem, const Rows& rows) {
    if (rows.count < kFewestPruned || problem.at_random) return 0;
    const double mean = rows.totals[problem.classes - 1] / rows.summary.weight;
    if (problem.classifies()) return std::max(mean, 1 - mean);
    V low = load(rows.y + rows.count - kWidth), high = low;
    for (Index i = 0; i + kWidth < rows.count; i += kWidth)
      low = min(low, load(rows.y + i)), high = max(high, load(rows.y + i));
    return std::max(mean - fold(low, kLeast), fold(high, kGreatest) - mean);
  }

  void enter(const Problem& problem, const Rows& rows) {
    rows_ = rows, criterion_ = problem.criterion, min_leaf_ = problem.min_leaf;
    min_weight_ = std::max(problem.min_weight, std::numeric_limits<double>::min());
    weight_ = rows.summary.weight, sum_ = rows.totals[problem.classes - 1];
  }

  // The first of the best cuts, if it scores above `floor`.
  Cut best(const Keys& keys, double floor) {
    const Index count = rows_.count;
    if (keys.span() <= std::min(count < kFewestPruned ? 3 * count : count, 2 * kMostBins))
      return by_histogram(keys, floor);
    return count < kFewestPruned ? by_sorting(keys, floor) : by_pruning(keys, floor);
  }

  double score(const Code* codes, Code cut) const {
    V weights{}, sums{}, counts{};
    for (Index i = 0; i < rows_.count; i += kWidth) {
      const V code = lane_numbers<double>() < double(rows_.count - i) ? load_as<double>(codes + i)
                                                                      : splat(kInfinity<double>);
      const auto left = code <= double(cut);
      const V w = load(rows_.w + i);
      weights = left ? weights + w : weights;
      sums = left ? sums + w * load(rows_.y + i) : sums;
      counts = left ? counts + 1 : counts;
    }
    if (!allows(Index(fold(counts, kSum)))) return -kInfinity<double>;
    return scores(fold(weights, kSum), fold(sums, kSum));
  }

  // For a few rows, a lane takes a column: `codes` has a vector for each row. This scores one cut in each.
  UXL_INLINE V score_per_lane(const V* codes, V cut) const {
    V weights{}, sums{}, counts{};
    for (Index i = 0; i < rows_.count; ++i) {
      const auto left = codes[i] <= cut;
      weights = left ? weights + rows_.w[i] : weights;
      sums = left ? sums + rows_.w[i] * rows_.y[i] : sums;
      counts = left ? counts + 1 : counts;
    }
    const auto allowed = min(counts, double(rows_.count) - counts) >= double(min_leaf_);
    return allowed ? scores(weights, sums) : splat(-kInfinity<double>);
  }

  // The best score in each lane, and its lowest cut. Every row's code is tried, and nothing is sorted.
  UXL_INLINE V best_per_lane(const V* codes, V& cut) const {
    V top = splat(-kInfinity<double>);
    cut = V{};
    for (Index i = 0; i < rows_.count; ++i) {
      const V score = score_per_lane(codes, codes[i]);
      cut = score > top ? codes[i] : score == top ? min(cut, codes[i]) : cut;
      top = max(top, score);
    }
    return top;
  }

 private:
  bool allows(Index left) const { return (left >= min_leaf_) & (rows_.count - left >= min_leaf_); }
  Pair pair(Index i) const { return Pair{rows_.w[i], rows_.w[i] * rows_.y[i]}; }

  template <class T>
  UXL_INLINE T scores(T left_weight, T left_sum) const {
    const T right_weight = weight_ - left_weight, right_sum = sum_ - left_sum;
    T score;
    if (criterion_ == Criterion::kGini) {
      const auto cost = [](T weight, T ones) {
        return weight * (1 - ((weight - ones) * (weight - ones) + ones * ones) / (weight * weight));
      };
      score = -cost(right_weight, right_sum) - cost(left_weight, left_sum);
    } else if (criterion_ == Criterion::kSquaredError) {
      score = left_sum * left_sum / left_weight + right_sum * right_sum / right_weight;
    } else {
      const T difference = right_weight * left_sum - left_weight * right_sum;
      score = difference * difference / (left_weight * right_weight);
    }
    return min(left_weight, right_weight) >= min_weight_ ? score : T{} - kInfinity<double>;
  }

  // The fall in squared error that a score stands for.
  double gain_of(double score) const {
    if (criterion_ == Criterion::kGini) return (score + weight_ * rows_.summary.impurity) / 2;
    return criterion_ == Criterion::kSquaredError ? score - sum_ * sum_ / weight_ : score / weight_;
  }

  static bool any_above(V scores, double floor) {
    return lanes_at_least(splat(floor), scores) != (1u << kWidth) - 1;
  }

  // Cuts wait here, in order, until a batch is scored. Adding one has no branch on the data.
  class Shortlist {
   public:
    Shortlist(const ScalarSearch& search, double floor) : search_(search), best_{floor} {}

    UXL_INLINE void add(Index& size, Pair left, Code code, bool is_cut) {
      weights_[size] = left[0], sums_[size] = left[1], codes_[size] = code;
      size += is_cut;
      if (size == kBatch) settle(std::exchange(size, 0));
    }

    Cut settle(Index size) {
      V top = splat(best_.score), where{};
      for (Index i = 0; i < size; i += kWidth) {
        const V index = lane_numbers<double>() + double(i);
        const auto inside = index < double(size);
        const V score = search_.scores(inside ? load(weights_ + i) : V{}, inside ? load(sums_ + i) : V{});
        where = score > top ? index : where;
        top = max(top, score);
      }
      if (any_above(top, best_.score)) {
        const double score = fold(top, kGreatest);
        best_ = {score, codes_[Index(fold(top == score ? where : splat(double(kBatch)), kLeast))]};
      }
      return best_;
    }

   private:
    static constexpr Index kBatch = 256;
    const ScalarSearch& search_;
    Cut best_;
    alignas(64) double weights_[kBatch], sums_[kBatch];
    Code codes_[kBatch];
  };

  // A bin for each code.
  Cut by_histogram(const Keys& keys, double floor) {
    const Index count = rows_.count, span = keys.span();
    const Code *codes = keys.codes, lowest = keys.lowest;
    Pair* bins = bins_.get(span);
    for (Index i = 0; i < count; ++i) bins[codes[i] - lowest] += pair(i);
    Index first = 0, last = span - 1;  // a cut can follow the bins in [first, last)
    if (min_leaf_ > 1) {
      uint32_t* counts = counts_.get(span);
      for (Index i = 0; i < count; ++i) ++counts[codes[i] - lowest];
      for (Index seen = 0; (seen += counts[first]) < min_leaf_;) ++first;
      for (Index seen = 0; (seen += counts[last]) < min_leaf_;) --last;
      std::fill_n(counts, span, 0);
    }
    Shortlist shortlist(*this, floor);
    Index size = 0;
    Pair left{};
    for (Index bin = 0; bin < first; ++bin) left += bins[bin];
    for (Index bin = first; bin < last; ++bin)
      shortlist.add(size, left += bins[bin], lowest + bin, bins[bin][0] > 0);
    std::memset(bins, 0, span * sizeof(Pair));
    return shortlist.settle(size);
  }

  Cut by_sorting(const Keys& keys, double floor) {
    const Entry* sorted = sorter_.sort(keys.codes, rows_.count, keys.lowest, keys.highest);
    Shortlist shortlist(*this, floor);
    Index size = 0;
    Pair left{};
    for (Index i = 0; i < min_leaf_ - 1; ++i) left += pair(sorted[i].index);
    for (Index i = min_leaf_ - 1, end = rows_.count - min_leaf_; i < end; ++i)
      shortlist.add(size, left += pair(sorted[i].index), sorted[i].code,
                    sorted[i].code != sorted[i + 1].code);
    return shortlist.settle(size);
  }

  // Gives each row twice its bin, plus one if its target is above the mean.
  void assign_slots(const Keys& keys, Index bins, double mean, uint16_t* __restrict slots) const {
    const auto assign = [&](float range, auto offset) {
      const float scale = (bins - 0.5f) / range;
      if (!std::isnormal(scale)) return false;
      const Code* codes = keys.codes;
      const double* y = rows_.y;
      for (Index i = 0, count = rows_.count; i < count; ++i)
        slots[i] = 2 * int32_t(offset(codes[i]) * scale) + (y[i] > mean);
      return true;
    };
    const float least = float_of(keys.lowest);
    const uint32_t base = keys.lowest;
    if (keys.are_floats &&
        assign(float_of(keys.highest) - least, [=](Code c) { return float_of(c) - least; }))
      return;
    assign(float(keys.span()), [=](Code code) { return float(uint32_t(code) - base); });
  }

  // A cut gains c * c * weight / (left weight * right weight), where c sums the left rows' offsets from
  // the mean. Inside a coarse bin, c moves by no more than the bin's offsets of one sign, nor further
  // from zero than either side's weight times `reach`. Only bins where that could win are sorted.
  Cut by_pruning(const Keys& keys, double floor) {
    const Index count = rows_.count, bins = std::min(Index(4 * std::sqrt(double(count))), kMostBins);
    const double mean = sum_ / weight_;
    slots_.reserve(count);
    uint16_t* slots = slots_.data();
    assign_slots(keys, bins, mean, slots);
    Pair* halves = bins_.get(2 * bins);
    for (Index i = 0; i < count; ++i) halves[slots[i]] += pair(i);

    // Entry b of the first two sums the bins before b.
    constexpr Index kPitch = kMostBins + 3 * kWidth;
    edges_.reserve(4 * kPitch);
    double *weights = edges_.data(), *sums = weights + kPitch, *lows = sums + kPitch, *highs = lows + kPitch;
    Pair left{};
    for (Index bin = 0; bin < bins; ++bin) {
      const Pair low = halves[2 * bin], high = halves[2 * bin + 1];
      weights[bin] = left[0], sums[bin] = left[1];
      lows[bin] = low[1] - low[0] * mean, highs[bin] = high[1] - high[0] * mean;
      left += low + high;
    }
    std::memset(halves, 0, 2 * bins * sizeof(Pair));
    for (Index bin = bins; bin <= bins + kWidth; ++bin)
      weights[bin] = left[0], sums[bin] = left[1], lows[bin] = highs[bin] = 0;
    uint32_t before[kMostBins + 1];
    Index first = 0, last = bins;  // the bins that may hold an allowed cut
    if (min_leaf_ > 1) {
      std::fill_n(before, bins + 1, 0);
      for (Index i = 0; i < count; ++i) ++before[slots[i] / 2 + 1];
      for (Index bin = 0; bin < bins; ++bin) before[bin + 1] += before[bin];
      while (before[first + 1] < min_leaf_) ++first;
      while (count - before[last - 1] < min_leaf_) --last;
    }

    V top = splat(std::max(gain_of(floor), 0.0));
    const double least_weight = std::max(min_weight_ * (1 + 1e-9), weight_ * 1e-7);
    for (Index edge = first + 1; edge < last; edge += kWidth) {
      const V w = load(weights + edge), c = load(sums + edge) - w * mean;
      const V lighter = lane_numbers<double>() < double(last - edge) ? min(w, weight_ - w) : V{};
      top = lighter >= least_weight ? max(top, c * c * weight_ / (w * (weight_ - w))) : top;
    }
    // The margins keep every cut that rounding could make the best.
    const double bar =
        std::max(fold(top, kGreatest) * (1 - 1e-8) - 1e-14 * rows_.summary.squares, 0.0) / weight_;
    const double reach = rows_.reach * rows_.reach;
    uint8_t kept[2 * (kMostBins + kWidth)];
    std::fill_n(kept, 2 * bins, 0);
    bool any_kept = false;
    for (Index bin = first; bin < last; bin += kWidth) {
      const V w0 = load(weights + bin), w1 = load(weights + bin + 1), r0 = weight_ - w0, r1 = weight_ - w1;
      const V c = load(sums + bin) - w0 * mean, low = c + load(lows + bin), high = c + load(highs + bin);
      const unsigned may_win = lanes_at_least(max(low * low, high * high), bar * min(w0 * r0, w1 * r1)) &
                               lanes_at_least(reach * w1, bar * r1) & lanes_at_least(reach * r0, bar * w0);
      for_each_bit(may_win, [&](int lane) { kept[2 * (bin + lane)] = kept[2 * (bin + lane) + 1] = 1; });
      any_kept |= may_win != 0;
    }
    if (!any_kept) return {};

    chosen_.reserve(count + 1), chosen_codes_.reserve(count + kSlack);
    uint32_t* chosen = chosen_.data();
    Code *codes = chosen_codes_.data(), lowest = INT32_MAX, highest = INT32_MIN;
    Index total = 0;
    _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i) chosen[total] = i, total += kept[slots[i]];
    if (total == 0) return {};
    for (Index i = 0; i < total; ++i) {
      codes[i] = keys.codes[chosen[i]];
      lowest = min(lowest, codes[i]), highest = max(highest, codes[i]);
    }
    const Entry* sorted = sorter_.sort(codes, total, lowest, highest);
    Shortlist shortlist(*this, floor);
    Index size = 0;
    for (Index i = 0, current = -1, position = 0; i < total && sorted[i].code < keys.highest; ++i) {
      const Index row = chosen[sorted[i].index], bin = slots[row] / 2;
      if (std::exchange(current, bin) != bin) {
        left = Pair{weights[bin], sums[bin]};
        if (min_leaf_ > 1) position = before[bin];
      }
      const bool ends_run = i + 1 == total || sorted[i].code != sorted[i + 1].code;
      shortlist.add(size, left += pair(row), sorted[i].code, ends_run & allows(++position));
    }
    return shortlist.settle(size);
  }

  Rows rows_;
  Criterion criterion_;
  Index min_leaf_;
  double min_weight_, weight_, sum_;
  Sorter sorter_;
  Zeros<Pair> bins_;
  Zeros<uint32_t> counts_;
  Buffer<uint16_t> slots_;
  Buffer<double> edges_;
  Buffer<uint32_t> chosen_;
  Buffer<Code> chosen_codes_;
};

}  // namespace uxl::trees
