// Finds the nearest centre of each row in a panel, exactly. A product in the input's precision ranks the
// centres, or differences do where it cancels, and a row whose best two are within rounding is settled in
// double.
#pragma once

#include <atomic>
#include <cmath>
#include <mutex>
#include <vector>

#include "kmeans/ranking.hpp"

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
 public:
  // `exact` is row-major and relative to `origin`.
  Centres(Matrix<T> X, const T* origin, const double* exact, Index count)
      : X_(X), origin_(origin), exact_(exact), count_(count), scaled_(count * X.cols), norms_(count) {
    const Index size = count * X.cols;
    Index at = 0;
    for (; at + kLanes<double> <= size; at += kLanes<double>) store_as(&scaled_[at], -2 * load(exact + at));
    for (; at < size; ++at) scaled_[at] = T(-2 * exact[at]);
    for (Index k = 0; k < count; ++k) {
      const double norm = squared_norm(exact + k * X.cols, X.cols);
      norms_[k] = T(norm);
      representable_ &= norm < std::numeric_limits<T>::max() / 8;
    }
  }

  // Elements of scratch memory for `assign`: a panel, its values for every centre, and one row.
  Index scratch_size() const { return (X_.cols + count_) * kPanel<T> + X_.cols; }

  // pack(shift) puts `count` rows at the start of `scratch`, less `shift` unless that is null, and
  // row_of(lane) is their row in X. Returns false if a row is not finite, or too large to square.
  template <class Pack, class RowOf>
  bool assign(T* scratch, Index count, Pack pack, RowOf row_of, Nearest<T>& nearest) const {
    T* const values = scratch + X_.cols * kPanel<T>;
    Doubts doubts;
    bool by_differences = cancels_.load(std::memory_order_relaxed);
    if (!by_differences) {
      pack(origin_);
      if (!rank_by_products(scratch, values, nearest, doubts)) return false;
      by_differences = doubts.cancelled > kPanel<T> / 8;
      if (by_differences) cancels_.store(true, std::memory_order_relaxed);
    }
    if (by_differences) {
      std::call_once(rounded_, [this] { round_centres(); });
      pack(nullptr);
      if (!rank_by_differences(scratch, values, nearest, doubts)) return false;
    }
    const T* const offsets = by_differences ? penalties_.data() : norms_.data();
    for (int v = 0; v < kPanelVectors; ++v) {
      for_each_bit(doubts.lanes[v], [&](Index lane) {
        if ((lane += v * kLanes<T>) >= count) return;
        const auto may_win = [=, first = nearest.label[lane], ceiling = doubts.ceiling[lane]](Index k) {
          return !(values[k * kPanel<T> + lane] + offsets[k] > ceiling) || k == first;
        };
        settle(contiguous(row_of(lane), values + count_ * kPanel<T>), may_win, lane, nearest);
      });
    }
    return true;
  }

 private:
  struct Doubts {
    unsigned lanes[kPanelVectors];
    T ceiling[kPanel<T>];  // no centre with a higher score can be the nearest
    int cancelled = 0;     // rows in doubt that are far nearer to their centre than to the origin
  };

  // A squared distance s to a centre that rounding moved by m is within kShare s + m^2 / kShare of the truth.
  static constexpr T kShare = sizeof(T) == 4 ? 0x1p-13 : 0x1p-26;

  T rate() const { return (X_.cols + 8) * std::numeric_limits<T>::epsilon(); }
  T underflow() const { return (X_.cols + 8) * std::numeric_limits<T>::min(); }

  // `upper` and `lower` bound the squared distances of the best centre, and of all others.
  UXL_INLINE static void record(int v, const Ranking<T>& ranks, Vec<T> upper, Vec<T> lower,
                                Nearest<T>& nearest, Doubts& doubts) {
    store(nearest.label + v * kLanes<T>, ranks.label[v]);
    store(nearest.upper + v * kLanes<T>, sqrt_lanes(upper));
    store(nearest.lower + v * kLanes<T>, sqrt_lanes(max(Vec<T>{}, lower)));
    doubts.lanes[v] = lanes_at_least(upper, lower);
  }

  bool rank_by_products(const T* panel, T* values, Nearest<T>& nearest, Doubts& doubts) const {
    const Index depth = X_.cols;
    const Ranking<T> ranks = rank_centres(count_, norms_.data(), [&](Index left, Index width) {
      multiply_panel(scaled_.data() + left * depth, width, depth, panel, depth, values + left * kPanel<T>);
      return values + left * kPanel<T>;
    });
    T norms[kPanel<T>];
    squared_norms_panel(panel, depth, norms);
    bool finite = representable_;
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Vec<T> norm = load(norms + v * kLanes<T>), near = max(norm + ranks.best[v], Vec<T>{});
      finite &= all_moderate(norm);
      // A centre at squared distance s has a squared norm below 2 (norm + s), which bounds the rounding.
      const Vec<T> slack = 3 * rate() * norm + underflow(), upper = near * (1 + 2 * rate()) + slack;
      record(v, ranks, upper, (norm + ranks.second[v]) * (1 - 2 * rate()) - slack, nearest, doubts);
      store(doubts.ceiling + v * kLanes<T>, (upper + slack) * (1 + 4 * rate()) - norm);
      doubts.cancelled += std::popcount(doubts.lanes[v] & lanes_at_least(norm, 16 * near));
    }
    return finite;
  }

  // The rows are as X has them, so only the centres are rounded.
  bool rank_by_differences(const T* panel, T* values, Nearest<T>& nearest, Doubts& doubts) const {
    const Index depth = X_.cols;
    const Ranking<T> ranks = rank_centres(count_, penalties_.data(), [&](Index left, Index width) {
      T* const squares = values + left * kPanel<T>;
      squared_distances_panel(points_.data() + left * depth, width, depth, panel, depth, squares);
      return squares;
    });
    const T error = 2 * kShare + 2 * rate();
    bool finite = representable_;
    for (int v = 0; v < kPanelVectors; ++v) {
      Vec<T> near = ranks.best[v];
      for (int lane = 0; lane < kLanes<T>; ++lane) near[lane] -= 2 * penalties_[ranks.label[v][lane]];
      finite &= all_moderate(near);
      const Vec<T> upper = near * (1 + error) + underflow();
      record(v, ranks, upper, ranks.second[v] * (1 - error) - underflow(), nearest, doubts);
      store(doubts.ceiling + v * kLanes<T>, (upper + underflow()) * (1 + 2 * error));
    }
    return finite;
  }

  void round_centres() const {
    points_.resize(count_ * X_.cols);
    penalties_.resize(count_);
    for (Index k = 0; k < count_; ++k) {
      double moved = 0;
      for (Index c = 0, at = k * X_.cols; c < X_.cols; ++c, ++at) {
        points_[at] = T(exact_[at] + origin_[c]);
        const double residue = (double(points_[at]) - origin_[c]) - exact_[at];
        moved += residue * residue;
      }
      penalties_[k] = T(-2 * moved / kShare);
    }
  }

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
  Buffer<T> scaled_;
  std::vector<T> norms_;
  bool representable_ = true;
  // Once the product has cancelled for one panel, later ones go straight to differences.
  mutable std::atomic<bool> cancels_ = false;
  mutable std::once_flag rounded_;
  mutable std::vector<T> points_, penalties_;
};

}  // namespace uxl
