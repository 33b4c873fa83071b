// Coordinate descent for the elastic net on a CSC matrix whose columns are to be centred. The residuals leave
// out the means' part, which is one number, so a step costs a column's entries and not a pass over all rows.
#include <nanobind/stl/tuple.h>

#include <cmath>
#include <numeric>

#include "runtime/module.hpp"
#include "runtime/random.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

class Descent {
 public:
  // `columns` has a row for each column of X. The targets are centred, and weights add up to the rows.
  Descent(const Compressed<double>& columns, const double* means, const double* y, const double* weights,
          double* coefficients, double l1, double l2, bool positive)
      : X_(columns),
        means_(means),
        y_(y),
        weights_(weights),
        w_(coefficients),
        l1_(l1),
        l2_(l2),
        positive_(positive),
        residuals_(X_.cols),
        norms_(X_.rows),
        slopes_(X_.rows),
        active_(X_.rows) {
    for (Index i = 0; i < X_.cols; ++i) residuals_[i] = weight(i) * y[i], squares += residuals_[i] * y[i];
    for (Index j = 0; j < X_.rows; ++j) {
      double absent = X_.cols;
      for (Index k = X_.starts[j]; k < X_.starts[j + 1]; ++k) {
        const double own = weight(X_.indices[k]), offset = X_.values[k] - means[j];
        norms_[j] += own * offset * offset, absent -= own;
      }
      norms_[j] += std::max(absent, 0.0) * means[j] * means[j];
      move(j, std::exchange(w_[j], 0));
    }
    std::iota(active_.begin(), active_.end(), 0);
  }

  Index active() const { return active_.size(); }

  // Steps once for each active column, in order or by `random`. Returns the largest step over the largest
  // value.
  double sweep(Team& team, Xorshift* random) {
    double longest = 0, largest = 0;
    for (size_t turn = 0; turn < active_.size(); ++turn) {
      const Index j = active_[random ? (*random)() % active_.size() : turn];
      if (norms_[j] == 0) continue;
      if ((unwatched_ += X_.starts[j + 1] - X_.starts[j] + 8) > 1 << 20) team.checkpoint(), unwatched_ = 0;
      const double before = w_[j], pull = slope(j) + before * norms_[j];
      const bool is_zero = !(std::abs(pull) > l1_) || (positive_ && pull < 0);
      if (is_zero && before == 0) continue;
      move(j, is_zero ? 0 : (pull - std::copysign(l1_, pull)) / (norms_[j] + l2_));
      longest = std::max(longest, std::abs(w_[j] - before)), largest = std::max(largest, std::abs(w_[j]));
    }
    return largest == 0 ? 0 : longest / largest;
  }

  double gap(Team& team) {
    team.for_ranges(X_.rows, grain_for(4 * X_.entries() / X_.rows, 1), [&](Index begin, Index end, int) {
      for (Index j = begin; j < end; ++j) slopes_[j] = slope(j) - l2_ * w_[j];
    });
    double fit = 0, along = 0, size = 0;
    steepest_ = -HUGE_VAL;
    for (Index j = 0; j < X_.rows; ++j) {
      steepest_ = std::max(steepest_, positive_ ? slopes_[j] : std::abs(slopes_[j]));
      fit += l2_ * w_[j] * w_[j], size += std::abs(w_[j]);
    }
    for (Index i = 0; i < X_.cols; ++i) {
      const double own = residuals_[i] + weight(i) * offset_;
      fit += weight(i) ? own * own / weight(i) : 0, along += own * y_[i];
    }
    const double scale = steepest_ > l1_ ? l1_ / steepest_ : 1;
    return fit * (1 + scale * scale) / 2 + l1_ * size - scale * along;
  }

  // Drops the columns that the last gap shows to be zero at the optimum (Ndiaye et al., "Gap Safe screening
  // rules").
  void screen(double gap) {
    const double radius = std::sqrt(2 * (std::abs(gap) + 0x1p-50 * squares)) / l1_,
                 scale = std::max(l1_, steepest_);
    std::erase_if(active_, [&](Index j) {
      const bool stays =
          norms_[j] != 0 && 1 - std::abs(slopes_[j] / scale) <= radius * std::sqrt(norms_[j] + l2_);
      return !stays && (move(j, 0), true);
    });
  }

  double squares = 0;  // of the targets

 private:
  double weight(Index row) const { return weights_ ? weights_[row] : 1; }

  double slope(Index j) const {
    const double *values = X_.values, *residuals = residuals_.data();
    double sums[4] = {offset_ * means_[j] * X_.cols};
    Index k = X_.starts[j];
    const Index end = X_.starts[j + 1];
    for (; k + 4 <= end; k += 4)
      for (int lane = 0; lane < 4; ++lane) sums[lane] += values[k + lane] * residuals[X_.indices[k + lane]];
    for (; k < end; ++k) sums[0] += values[k] * residuals[X_.indices[k]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  void move(Index j, double to) {
    const double step = to - std::exchange(w_[j], to);
    if (step == 0) return;
    offset_ += step * means_[j];
    X_.scatter(j, [&, to = residuals_.data()](Index i, double value) { to[i] -= weight(i) * value * step; });
  }

  const Compressed<double> X_;
  const double *means_, *y_, *weights_;
  double* w_;
  const double l1_, l2_;
  const bool positive_;
  double offset_ = 0, steepest_ = 0;
  std::vector<double> residuals_, norms_, slopes_;
  std::vector<int32_t> active_;
  Index unwatched_ = 0;
};

// The rest are `Descent` of operations/sparse_linear.py. A `seed` below zero takes the columns in order.
// Returns the dual gap, the gap at which it would stop, and the number of sweeps.
std::tuple<double, double, Index> sparse_descent(In<double> values, In<int32_t> indices, In<int32_t> starts,
                                                 In<double> means, In<double> y, In<double> weights,
                                                 Out<double> coefficients, double l1, double l2,
                                                 bool positive, double tolerance, Index most_sweeps,
                                                 Index seed, bool screens, bool checks_last_column,
                                                 int threads) {
  const Compressed<double> columns = compressed(values, indices, starts, y.size());
  require_shape(means, "means", columns.rows), require_shape(coefficients, "coefficients", columns.rows);
  require(columns.rows > 0 && l1 > 0 && l2 >= 0 && most_sweeps > 0, "a setting is out of range");
  const double* factors = optional_weights(weights, y.size());
  Team team(threads);
  Descent descent(columns, means.data(), y.data(), factors, coefficients.data(), l1, l2, positive);
  const double enough = tolerance * descent.squares;
  Xorshift random{uint32_t(seed)};
  for (Index sweeps = 0;; ++sweeps) {
    team.checkpoint(), team.advance("iterations", 0);
    const bool has_settled =
        sweeps ? descent.sweep(team, seed < 0 ? nullptr : &random) <= tolerance : screens;
    if (!has_settled && sweeps < most_sweeps && !(sweeps && checks_last_column && descent.active() <= 1))
      continue;
    const double gap = descent.gap(team);
    if (!(gap > enough) || sweeps == most_sweeps) return {gap, enough, sweeps};
    if (screens) descent.screen(gap);
  }
}

const Binding binding([](nb::module_& module) { define(module, "sparse_descent", sparse_descent); });

}  // namespace
}  // namespace uxl
