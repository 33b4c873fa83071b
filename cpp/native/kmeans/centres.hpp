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
  static constexpr Index kBand = 8 * kTileRows, kMostKept = 3 * kBand;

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
  Index scratch_size() const { return (X_.cols + kMostKept) * kPanel<T> + X_.cols; }

  // `scratch` starts with a panel of `count` rows, less the origin, and row_of(lane) is their row in X.
  // Returns false if a row is not finite, or too large to square.
  template <class RowOf>
  bool assign(T* scratch, Index count, RowOf row_of, Nearest<T>& nearest) const {
    const Index depth = X_.cols;
    // The products of a few bands are kept, and then tell which centres a row in doubt need not measure.
    const bool keeps = count_ <= kMostKept;
    T* const kept = scratch + depth * kPanel<T>;
    Vec<T> best[kPanelVectors], second[kPanelVectors];
    Vec<Int<T>> label[kPanelVectors] = {};
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) best[v] = second[v] = splat(kInfinity<T>);
    for (Index left = 0; left < count_; left += kBand) {
      const Index width = std::min(kBand, count_ - left);
      T* const products = kept + (keeps ? left * kPanel<T> : 0);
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
        if (!finite || base + lane >= count) return;
        const T *own = kept + base + lane, length = norms[base + lane], reach = upper[lane] + slack[lane];
        const auto may_win = [=, this, first = nearest.label[base + lane]](Index k) {
          return !keeps || k == first ||
                 !((length + (own[k * kPanel<T>] + norms_[k])) * (1 - 2 * rate) > reach);
        };
        settle(contiguous(row_of(base + lane), kept + kMostKept * kPanel<T>), may_win, base + lane, nearest);
      });
    }
    return finite;
  }

 private:
  const T* contiguous(Index row, T* room) const {
    if (X_.col_stride == 1) return X_.row(row);
    for (Index c = 0; c < X_.cols; ++c) room[c] = X_(row, c);
    return room;
  }

  // Ties go to the first centre.
  template <class MayWin>
  __attribute__((noinline)) void settle(const T* row, MayWin may_win, Index lane, Nearest<T>& nearest) const {
    const double rate = (X_.cols + 8) * std::numeric_limits<double>::epsilon();
    double best = kInfinity<double>;
    for (Index k = 0; k < count_; ++k) {
      if (!may_win(k)) continue;
      const double square = exact_square(Matrix<T>{row, 1, X_.cols, 0, 1}, 0, origin_, exact_ + k * X_.cols);
      const bool close = std::abs(square - best) < rate * square;
      if (close ? is_nearer(row, k, nearest.label[lane]) : square < best)
        best = square, nearest.label[lane] = Int<T>(k);
    }
    nearest.lower[lane] = 0;
  }

  // By the difference of the two squares, which keeps its digits however far the row is from both.
  bool is_nearer(const T* row, Index centre, Index rival) const {
    const double *a = exact_ + centre * X_.cols, *b = exact_ + rival * X_.cols;
    double difference = 0;
    for (Index c = 0; c < X_.cols; ++c) {
      const double x = double(row[c]) - origin_[c];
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
