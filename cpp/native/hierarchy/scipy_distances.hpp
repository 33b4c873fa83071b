// Distances with the very roundings of SciPy's pdist and cdist: each is summed column by column, in double.
// Rows are kept row-major and in panels. Include this only in *_strict.cpp files.
#pragma once

#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {

// In the order of METRICS in hierarchy.py. Some builds of SciPy add the even and the odd products apart.
enum class Metric { kEuclidean, kSquared, kCityblock, kChebyshev, kCosine, kPairedCosine, kCount };

// SciPy's builds for Arm fuse the square with the sum.
template <class V>
UXL_INLINE V add_square(V sum, V gap) {
#if defined(__aarch64__)
  if constexpr (std::is_same_v<V, double>)
    return std::fma(gap, gap, sum);
  else
    return vfmaq_f64(sum, gap, gap);
#else
  return sum + gap * gap;
#endif
}

inline double scipy_euclidean(const double* a, const double* b, Index cols) {
  double sum = 0;
  for (Index c = 0; c < cols; ++c) sum = add_square(sum, a[c] - b[c]);
  return std::sqrt(sum);
}

class ScipyDistances {
 public:
  static constexpr Index kRows = kPanel<double>, kTile = 4;

  ScipyDistances(Team& team, const In<double, 2>& X, int metric)
      : rows(X.shape(0)),
        cols(X.shape(1)),
        padded(round_up(rows, kRows)),
        X_(X.data()),
        metric_(Metric(metric)) {
    require(rows > 0 && rows <= INT32_MAX && cols > 0, "X is empty, or too long");
    require(metric >= 0 && metric < int(Metric::kCount), "there is no such metric");
    panels_.reserve(padded * cols), norms_ = Buffer<double>(padded, 1);
    team.for_ranges(rows, grain_for(4 * cols, kRows), [&](Index begin, Index end, int) {
      for (Index r = begin; r < end; r += kRows)
        pack_panel<double>(Matrix<double>{X_, rows, cols, cols, 1}, r, std::min(kRows, rows - r), nullptr,
                           &panels_[r * cols]);
      for (Index r = begin; r < end && metric_ >= Metric::kCosine; ++r) {
        const Index paired = metric_ == Metric::kPairedCosine ? cols - cols % 2 : 0;
        const double* x = X_ + r * cols;
        double sum = 0, odd = 0;
        for (Index c = 0; c < paired; c += 2) sum += x[c] * x[c], odd += x[c + 1] * x[c + 1];
        sum += odd;
        for (Index c = paired; c < cols; ++c) sum += x[c] * x[c];
        norms_[r] = std::sqrt(sum);
      }
    });
  }

  const Index rows, cols, padded;

  // From kCount rows, starting at `top`, to the panels from row `first` to row `last`. Rows past the end
  // repeat the last. `out` has a row for each, whose first entry is for `first`.
  template <int kCount>
  void to_panels(Index top, Index first, Index last, double* out, Index stride) const {
    using V = Vec<double>;
    const auto run = [&](auto add, auto finish) {
      sweep<kCount>(add, finish, top, first, last, out, stride);
    };
    const auto squares = [](V sum, V a, V b) { return add_square(sum, a - b); };
    const auto plain = [](V sum, Index, Index) { return sum; };
    switch (metric_) {
      case Metric::kEuclidean:
        return run(squares, [](V sum, Index, Index) { return sqrt_lanes(sum); });
      case Metric::kSquared:
        return run(squares, plain);
      case Metric::kCityblock:
        return run([](V sum, V a, V b) { return sum + abs_lanes(a - b); }, plain);
      case Metric::kChebyshev:
        return run([](V sum, V a, V b) { return max(sum, abs_lanes(a - b)); }, plain);
      default:
        return run([](V sum, V a, V b) { return sum + a * b; },
                   [this](V sum, Index row, Index at) {
                     return 1 - min(max(sum / (load(&norms_[at]) * norms_[row]), splat(-1.0)), splat(1.0));
                   });
    }
  }

  // The square matrix, with rows `padded` apart, and as many of them. Each pair is measured once.
  void fill(Team& team, double* out) const {
    constexpr Index kBand = 64;
    const Index bands = ceil_div(padded, kBand);
    team.for_each(bands, [&](Index task, int) {
      const Index top = (bands - 1 - task) * kBand, height = std::min(kBand, padded - top);
      alignas(64) double values[kBand * kRows];
      for (Index first = 0; first < top + height; first += kRows) {
        if (first % 1024 == 0) team.checkpoint();
        for (Index r = 0; r < height; r += kTile)
          to_panels<kTile>(top + r, first, first + kRows, values + r * kRows, kRows);
        for (Index r = 0; r < height; ++r)
          std::copy_n(values + r * kRows, kRows, out + (top + r) * padded + first);
        if (first < top) unpack_panel(values, kRows, height, out + first * padded + top, padded);
      }
    });
  }

 private:
  template <int kCount, class Add, class Finish>
  UXL_INLINE void sweep(Add add, Finish finish, Index top, Index first, Index last, double* out,
                        Index stride) const {
    constexpr int kSums = kCount * kPanelVectors, kWidth = kLanes<double>;
    const Index paired = metric_ == Metric::kPairedCosine ? cols - cols % 2 : 0;
    Index own[kCount];
    UXL_UNROLL for (int i = 0; i < kCount; ++i) own[i] = std::min(top + i, rows - 1);
    for (Index at = first; at < last; at += kRows) {
      const double* panel = &panels_[at * cols];
      Vec<double> sums[kSums];
      UXL_UNROLL for (int k = 0; k < kSums; ++k) sums[k] = Vec<double>{};
      const auto take = [&](Index c, Index end, Index step) __attribute__((always_inline)) {
        for (; c < end; c += step) {
          UXL_UNROLL for (int k = 0; k < kSums; ++k) sums[k] =
              add(sums[k], load(panel + c * kRows + k % kPanelVectors * kWidth),
                  splat(X_[own[k / kPanelVectors] * cols + c]));
        }
      };
      if (paired) {
        Vec<double> even[kSums];
        take(0, paired, 2);
        UXL_UNROLL for (int k = 0; k < kSums; ++k) even[k] = std::exchange(sums[k], Vec<double>{});
        take(1, paired, 2);
        UXL_UNROLL for (int k = 0; k < kSums; ++k) sums[k] += even[k];
      }
      take(paired, cols, 1);
      UXL_UNROLL for (int k = 0; k < kSums; ++k) {
        const Index lane = at + k % kPanelVectors * kWidth;
        store(out + k / kPanelVectors * stride + lane - first, finish(sums[k], own[k / kPanelVectors], lane));
      }
    }
  }

  const double* X_;
  const Metric metric_;
  Buffer<double> panels_, norms_;
};

// Lance and Williams's update for Ward's method, rounded as SciPy rounds it. A row of the sizes is i's.
template <class V>
UXL_INLINE V ward_update(V to_x, V to_y, double height, double size_x, double size_y, V size_i) {
  const V t = 1.0 / (size_x + size_y + size_i);
  const V square = (size_i + size_x) * t * to_x * to_x + (size_i + size_y) * t * to_y * to_y -
                   size_i * t * height * height;
  if constexpr (std::is_same_v<V, double>)
    return std::sqrt(square);
  else
    return sqrt_lanes(square);
}

}  // namespace uxl
