// Keeps, for each row of a panel, the two lowest of its scores against all centres, and the first's label.
// Scores form a panel with a column for each centre, and are made a band of centres at a time.
#pragma once

#include "runtime/panel.hpp"

namespace uxl {

constexpr Index kCentreBand = 8 * kTileRows;

template <class T>
struct Ranking {
  Vec<T> best[kPanelVectors], second[kPanelVectors];
  Vec<Int<T>> label[kPanelVectors];
};

// band(left, width) gives a panel of values for those centres. A score is a value plus its centre's offset.
template <class T, class Band>
UXL_INLINE Ranking<T> rank_centres(Index count, const T* offsets, Band band) {
  Ranking<T> ranks;
  UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    ranks.best[v] = ranks.second[v] = splat(kInfinity<T>);
    ranks.label[v] = Vec<Int<T>>{};
  }
  for (Index left = 0; left < count; left += kCentreBand) {
    const Index width = std::min(kCentreBand, count - left);
    const T* const values = band(left, width);
    for (Index k = 0; k < width; ++k) {
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Vec<T> score = load(values + k * kPanel<T> + v * kLanes<T>) + offsets[left + k];
        ranks.label[v] = score < ranks.best[v] ? splat(Int<T>(left + k)) : ranks.label[v];
        ranks.second[v] = min(ranks.second[v], max(ranks.best[v], score));
        ranks.best[v] = min(ranks.best[v], score);
      }
    }
  }
  return ranks;
}

template <class T>
double squared_norm(const T* values, Index count) {
  Vec<double> squares{};
  Index c = 0;
  for (; c + kLanes<double> <= count; c += kLanes<double>)
    squares += load_as<double>(values + c) * load_as<double>(values + c);
  double total = sum_lanes(squares);
  for (; c < count; ++c) total += double(values[c]) * values[c];
  return total;
}

// Whether no lane is NaN, or so large that a sum of a few could overflow.
template <class V>
UXL_INLINE bool all_moderate(V squares) {
  using T = Element<V>;
  return std::popcount(lanes_at_least(splat(std::numeric_limits<T>::max() / 8), squares)) == kLanes<T>;
}

}  // namespace uxl
