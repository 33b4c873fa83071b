// Finds the nearest centre of each row in a panel, exactly: a product in the input's precision ranks
// the centres, and a row whose best two lie within its rounding error is settled in double.
#pragma once

#include <cmath>
#include <vector>

#include "runtime/panel.hpp"

namespace uxl {

// The squared distance, in double, from a row to a centre that is given relative to `origin`.
template <class T>
double exact_square(const Matrix<T>& X, Index row, const T* origin, const double* centre) {
  const T* x = X.row(row);
  Index c = 0;
  double total = 0;
  if (X.col_stride == 1 && X.cols >= kLanes<double>) {
    Vec<double> sums{};
    for (; c + kLanes<double> <= X.cols; c += kLanes<double>) {
      const Vec<double> difference = load_as<double>(x + c) - load_as<double>(origin + c) - load(centre + c);
      sums += difference * difference;
    }
    total = sum_lanes(sums);
  }
  for (; c < X.cols; ++c) {
    const double difference = double(x[c * X.col_stride]) - origin[c] - centre[c];
    total += difference * difference;
  }
  return total;
}

template <class T>
struct Nearest {
  Int<T> label[kPanel<T>];
  // The nearest centre is no further than `upper`, and no other is nearer than `lower`.
  T upper[kPanel<T>], lower[kPanel<T>];
};

template <class T>
class Centres {
  static constexpr Index kBand = 8 * kTileRows;

 public:
  // `exact` is row-major and relative to `origin`.
  Centres(Matrix<T> X, const T* origin, const double* exact, Index count)
      : X_(X), origin_(origin), exact_(exact), count_(count), scaled_(count * X.cols), norms_(count) {
    for (Index k = 0; k < count; ++k) {
      double norm = 0;
      for (Index c = k * X.cols; c < (k + 1) * X.cols; ++c)
        scaled_[c] = T(-2 * exact[c]), norm += exact[c] * exact[c];
      norms_[k] = T(norm);
      representable_ &= norm < std::numeric_limits<T>::max() / 8;
    }
  }

  // Elements of scratch memory for `assign`: the panel comes first.
  Index scratch_size() const { return (X_.cols + kBand) * kPanel<T>; }

  // `scratch` starts with a panel of `count` rows, less the origin, and row_of(lane) is their row in X.
  // Returns false if a row is not finite, or too large to square.
  template <class RowOf>
  bool assign(T* scratch, Index count, RowOf row_of, Nearest<T>& nearest) const {
    const Index depth = X_.cols;
    T* products = scratch + depth * kPanel<T>;
    Vec<T> best[kPanelVectors], second[kPanelVectors];
    Vec<Int<T>> label[kPanelVectors] = {};
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) best[v] = second[v] = splat(kInfinity<T>);
    for (Index left = 0; left < count_; left += kBand) {
      const Index width = std::min(kBand, count_ - left);
      multiply_panel(scaled_.data() + left * depth, width, depth, scratch, depth, products);
      for (Index k = 0; k < width; ++k) {
        UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const Vec<T> score = load(products + k * kPanel<T> + v * kLanes<T>) + norms_[left + k];
          label[v] = score < best[v] ? splat(Int<T>(left + k)) : label[v];
          second[v] = min(second[v], max(best[v], score));
          best[v] = min(best[v], score);
        }
      }
    }
    T norms[kPanel<T>];
    squared_norms_panel(scratch, depth, norms);
    bool finite = representable_;
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Index base = v * kLanes<T>;
      const Vec<T> norm = load(norms + base), near = norm + best[v], far = norm + second[v];
      finite &= std::popcount(lanes_at_least(splat(std::numeric_limits<T>::max() / 8), norm)) == kLanes<T>;
      // A centre at squared distance s has a squared norm below 2 (norm + s), which bounds the rounding.
      const T rate = (depth + 8) * std::numeric_limits<T>::epsilon();
      const Vec<T> slack = 3 * rate * norm + (depth + 8) * std::numeric_limits<T>::min();
      const Vec<T> upper = max(near, Vec<T>{}) * (1 + 2 * rate) + slack, lower = far * (1 - 2 * rate) - slack;
      store(nearest.label + base, label[v]);
      store(nearest.upper + base, sqrt_lanes(upper));
      store(nearest.lower + base, sqrt_lanes(max(Vec<T>{}, lower)));
      for_each_bit(lanes_at_least(upper, lower), [&](int lane) {
        if (finite && base + lane < count) settle(row_of(base + lane), base + lane, nearest);
      });
    }
    return finite;
  }

 private:
  // Ties go to the first centre.
  __attribute__((noinline)) void settle(Index row, Index lane, Nearest<T>& nearest) const {
    const double rate = (X_.cols + 8) * std::numeric_limits<double>::epsilon();
    double best = kInfinity<double>;
    for (Index k = 0; k < count_; ++k) {
      const double square = exact_square(X_, row, origin_, exact_ + k * X_.cols);
      const bool close = std::abs(square - best) < rate * square;
      if (close ? is_nearer(row, k, nearest.label[lane]) : square < best)
        best = square, nearest.label[lane] = Int<T>(k);
    }
    nearest.lower[lane] = 0;
  }

  // By the difference of the two squares, which keeps its digits however far the row is from both.
  bool is_nearer(Index row, Index centre, Index rival) const {
    const double *a = exact_ + centre * X_.cols, *b = exact_ + rival * X_.cols;
    double difference = 0;
    for (Index c = 0; c < X_.cols; ++c) {
      const double x = double(X_.row(row)[c * X_.col_stride]) - origin_[c];
      difference += (b[c] - a[c]) * ((x - a[c]) + (x - b[c]));
    }
    return difference < 0;
  }

  const Matrix<T> X_;
  const T* origin_;
  const double* exact_;
  const Index count_;
  std::vector<T> scaled_, norms_;
  bool representable_ = true;
};

}  // namespace uxl
