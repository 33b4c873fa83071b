// The best split of one feature's histogram, by a block with a thread for each bin. One thread adds the bins
// up, in scikit-learn's order, and each then scores one cut, by its arithmetic. The first of equal gains
// wins.
#pragma once

#include "boosting.cuh"
#include "group.cuh"

class Search {
 public:
  // `own` is this thread's bin.
  DEVICE Search(const Table& table, const Rules& rules, const Node& node, int feature, Sums own)
      : rules_(rules),
        node_(node),
        feature_(table.features[feature]),
        missing_bin_(int(table.missing_bin)),
        own_(own) {
    best_ = {-1, {}, feature, 0, false, {}};
  }

  DEVICE Split best() {
    feature_.is_categorical ? search_categories() : search_thresholds();
    return best_;
  }

 private:
  // A category with fewer rows' worth of hessian always goes right. It also damps the others' ranking.
  static constexpr double kSupport = 10;

  // The missing values come after the feature's bins.
  DEVICE int slot() const {
    return threadIdx.x == missing_bin_   ? int(feature_.bins)
           : threadIdx.x < feature_.bins ? int(threadIdx.x)
                                         : -1;
  }

  DEVICE void search_thresholds() {
    const int bins = int(feature_.bins), bin = threadIdx.x;
    if (const int at = scan(bins - 1 + int(feature_.has_missing), 0, slot(), true); at >= 0) best_.bin = at;
    if (!feature_.has_missing) return;
    if (rules_.missing_first) {
      const int at = scan(bins, 1, bin == missing_bin_ ? 0 : bin + 1, true);
      if (at >= 0) best_.bin = at - 1, best_.missing_left = true;
    } else if (const int at = scan(bins - 1, 0, bins - 1 - bin, false); at >= 0) {
      best_.bin = bins - 2 - at, best_.missing_left = true;
    }
  }

  // Categories are ranked by their mean gradient. Up to half of them go left, from either end.
  // Of two equal means the later comes first, as glibc's sort leaves them for stock.
  DEVICE void search_categories() {
    __shared__ double means[kMostBins];
    __shared__ unsigned words[kMostBins / kWarp];
    const bool is_there = slot() >= 0 && slot() < feature_.bins + feature_.has_missing;
    const bool is_used = is_there && own_.hessian * (node_.sums.count / node_.sums.hessian) >= kSupport;
    const double mean = means[threadIdx.x] = is_used ? own_.gradient / (own_.hessian + kSupport) : infinity();
    const int used = block_sums(int(is_used)).total;
    int rank = 0;
    for (int other = 0; other < kMostBins; ++other)
      rank += means[other] < mean || (means[other] == mean && other > threadIdx.x);
    for (int end = 0; end < 2 && used > 1; ++end) {
      const int step = !is_used ? -1
                       : end    ? used - 1 - rank
                                : rank,
                at = scan((used + 1) / 2 - end, 0, step, true);
      if (at < 0) continue;
      const unsigned word = __ballot_sync(kAllLanes, step >= 0 && step <= at);
      if (lane() == 0) words[warp()] = word;
      __syncthreads();
      UNROLL for (int k = 0; k < kMostBins / kWarp; ++k) best_.categories[k] = words[k];
      best_.missing_left = words[missing_bin_ / 32] >> missing_bin_ % 32 & 1;
    }
    __syncthreads();
  }

  // Moves `count` bins to the near side, this thread's at `step`, and cuts after each from step `first` on.
  // Returns the step after which it made a better split than the best so far, or -1.
  DEVICE int scan(int count, int first, int step, bool near_is_left) {
    __shared__ double gradients[kMostBins], hessians[kMostBins];
    __shared__ int counts[kMostBins];
    __shared__ Bid bids[kMostBins / kWarp];
    __syncthreads();
    if (step >= 0 && step < count)
      gradients[step] = own_.gradient, hessians[step] = own_.hessian, counts[step] = int(own_.count);
    __syncthreads();
    if (threadIdx.x == 0) add_up(gradients, count);
    if (threadIdx.x == kWarp) add_up(hessians, count);
    if (threadIdx.x == 2 * kWarp) add_up(counts, count);
    __syncthreads();

    const int cut = threadIdx.x;
    const Sums near = cut < count ? Sums{gradients[cut], hessians[cut], counts[cut]} : Sums{},
               far = node_.sums - near;
    const bool is_allowed = cut >= first && cut < count && near.count >= rules_.min_leaf &&
                            far.count >= rules_.min_leaf && !(near.hessian < rules_.min_hessian);
    // The first cut that leaves the far side too light ends the scan.
    const int is_light = is_allowed && far.hessian < rules_.min_hessian;
    const bool has_ended = block_sums(is_light).before + is_light;
    const Sums left = near_is_left ? near : far, right = near_is_left ? far : near;
    const double left_value = value_of(left, node_, rules_.l2),
                 right_value = value_of(right, node_, rules_.l2);
    const double gain =
        node_.sums.gradient * node_.value - left.gradient * left_value - right.gradient * right_value;
    const bool is_monotonic = !(feature_.monotonic * left_value > feature_.monotonic * right_value);
    const bool is_better = is_allowed && !has_ended && is_monotonic && gain > greatest(best_.gain, 0.0);
    const Bid bid{is_better ? ordered_bits(gain) : 0, ~unsigned(cut), 0};
    if (lane() == winning_lane(bid.key, bid.tie)) bids[warp()] = bid;
    __syncthreads();
    const Bid winner = winner_of(bids, kMostBins / kWarp);
    if (!winner.key) return -1;
    const int at = ~winner.tie;
    const Sums taken{gradients[at], hessians[at], counts[at]};
    best_.gain = from_ordered_bits(winner.key), best_.left = near_is_left ? taken : node_.sums - taken;
    return at;
  }

  // Eight values are read at a time, so that only the additions wait for each other.
  template <class T>
  DEVICE static void add_up(T* values, int count) {
    T sum = 0;
    for (int first = 0; first < count; first += 8) {
      T some[8];
      UNROLL for (int k = 0; k < 8; ++k) some[k] = first + k < count ? values[first + k] : 0;
      UNROLL for (int k = 0; k < 8; ++k) values[first + k] = sum += some[k];
    }
  }

  const Rules& rules_;
  const Node& node_;
  const Feature feature_;
  const int missing_bin_;
  const Sums own_;
  Split best_;
};
