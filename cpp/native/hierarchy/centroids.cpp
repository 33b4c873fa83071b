// Rounding to float32 moves a gap g by e, and (g - e)^2 >= (1 - s) g^2 - e^2 / s for any share s.
// The blocks are laid out again whenever a quarter of their places are empty.
#include "hierarchy/centroids.hpp"

#include <numeric>

namespace uxl {
namespace {

constexpr double kShare = 1e-3, kSingleRounding = 0x1p-24, kRounding = 0x1p-46, kRelativeSlack = 1e-11;
constexpr Index kWidth = kLanes<float>;

double squared_gap(const double* a, const double* b, Index cols) {
  constexpr Index kStep = kLanes<double>;
  Vec<double> even{}, odd{};
  Index c = 0;
  for (; c + 2 * kStep <= cols; c += 2 * kStep) {
    const Vec<double> first = load(a + c) - load(b + c), second = load(a + c + kStep) - load(b + c + kStep);
    even += first * first, odd += second * second;
  }
  double sum = sum_lanes(even + odd);
  for (; c < cols; ++c) sum += (a[c] - b[c]) * (a[c] - b[c]);
  return sum;
}

}  // namespace

Centroids::Centroids(Team& team, const Matrix<double>& X, const double* origin, double scale)
    : team_(team),
      cols_(X.cols),
      live_(X.rows),
      exact_(X.rows * X.cols),
      sizes_(X.rows, 1),
      lengths_(X.rows),
      clusters_(X.rows),
      places_(X.rows) {
  for (Index row = 0; row < X.rows; ++row) {
    for (Index c = 0; c < cols_; ++c) exact_[row * cols_ + c] = (X(row, c) - origin[c]) * scale;
    lengths_[row] = std::sqrt(squared_gap(X.row(row), origin, cols_)) * scale;
    require(lengths_[row] <= 1e9, "a row is not finite, or not scaled");
  }
  const Index padded = round_up(X.rows, kBlock);
  blocks_ = Buffer<float>(padded * cols_, 0), errors_ = Buffer<float>(padded, 0);
  weights_.reserve(padded), bounds_.reserve(padded);
  std::iota(clusters_.begin(), clusters_.end(), 0);
  lay_out();
}

void Centroids::lay_out() {
  std::erase_if(clusters_, [&](int32_t cluster) { return !sizes_[cluster]; });
  for (Index place = 0; place < live_; ++place) places_[clusters_[place]] = place, write(clusters_[place]);
  std::fill(weights_.data() + live_, weights_.data() + round_up(live_, kBlock), 0);
}

void Centroids::write(Index cluster) {
  const Index place = places_[cluster];
  float* column = &blocks_[place / kBlock * kBlock * cols_ + place % kBlock];
  for (Index c = 0; c < cols_; ++c) column[c * kBlock] = exact_[cluster * cols_ + c];
  const double error = kSingleRounding * lengths_[cluster];
  weights_[place] = sizes_[cluster], errors_[place] = 2 / kShare * error * error + 1e-30;
}

Estimate Centroids::between(Index x, Index y) const {
  const double weight = 2 * sizes_[x] * sizes_[y] / (sizes_[x] + sizes_[y]);
  const double square = squared_gap(&exact_[x * cols_], &exact_[y * cols_], cols_);
  const double error = kRounding * (lengths_[x] + lengths_[y]);
  return {int32_t(y), weight * square,
          weight * (kRelativeSlack * square + error * (2 * std::sqrt(square) + error))};
}

void Centroids::merge(Index gone, Index kept) {
  const double share = sizes_[gone] / (sizes_[gone] + sizes_[kept]);
  double *const to = &exact_[kept * cols_], *const from = &exact_[gone * cols_];
  for (Index c = 0; c < cols_; ++c) to[c] += share * (from[c] - to[c]);
  lengths_[kept] += share * (lengths_[gone] - lengths_[kept]);
  sizes_[kept] += std::exchange(sizes_[gone], 0);
  weights_[places_[gone]] = 0;
  if (4 * --live_ < 3 * Index(clusters_.size()))
    lay_out();
  else
    write(kept);
}

std::pair<double, double> Centroids::scan(Index x) {
  const Index own = places_[x], padded = round_up(clusters_.size(), kBlock), cols = cols_;
  const float size = sizes_[x], error = errors_[own], kept = 1 - 2 * kShare - 2 * kSingleRounding * cols;
  const std::vector<float> point(&exact_[x * cols], &exact_[x * cols] + cols);
  team_.for_ranges(padded, grain_for(4 * cols, kBlock), [&](Index begin, Index end, int) {
    for (Index first = begin; first < end; first += kBlock) {
      const float* block = &blocks_[first * cols];
      Vec<float> sums[4] = {};
      for (Index c = 0; c < cols; ++c) {
        UXL_UNROLL for (int v = 0; v < 4; ++v) {
          const Vec<float> gap = load(block + c * kBlock + v * kWidth) - point[c];
          sums[v] += gap * gap;
        }
      }
      UXL_UNROLL for (int v = 0; v < 4; ++v) {
        const Index at = first + v * kWidth;
        const Vec<float> sizes = load(&weights_[at]);
        const Vec<float> square = max(Vec<float>{}, sums[v] * kept - (load(&errors_[at]) + error));
        store(&bounds_[at],
              sizes > 0 ? square * (2 * size) * sizes / (sizes + size) : splat(kInfinity<float>));
      }
    }
  });
  bounds_[own] = kInfinity<float>;
  // The least bound in each of some interleaved sets of places.
  constexpr Index kSets = std::max<Index>(kBlock, 32), kListed = 16;
  float least[kSets];
  std::fill_n(least, kSets, kInfinity<float>);
  for (Index at = 0; at < padded; at += kWidth)
    store(least + at % kSets, min(load(least + at % kSets), load(&bounds_[at])));
  std::nth_element(least, least + kListed, least + kSets);
  return {least[kListed], *std::min_element(least, least + kListed)};
}

}  // namespace uxl
