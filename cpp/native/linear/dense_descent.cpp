// Coordinate descent on wide X, stored a column at a time. Most coefficients stay zero. A column's slope
// moves by no more than its norm times the residuals' path, so it is not read again until it could reach the
// penalty.
#include <span>

#include "linear/descent.hpp"
#include "runtime/simd.hpp"

namespace uxl {
namespace {

constexpr Index kWidth = kLanes<double>;

template <class A, class B>
UXL_INLINE double dot(const A* first, const B* second, Index count) {
  Vec<double> sums[4] = {};
  Index i = 0;
  for (; i + 4 * kWidth <= count; i += 4 * kWidth)
    UXL_UNROLL for (int v = 0; v < 4; ++v) sums[v] +=
        load_as<double>(first + i + v * kWidth) * load_as<double>(second + i + v * kWidth);
  for (; i + kWidth <= count; i += kWidth)
    sums[0] += load_as<double>(first + i) * load_as<double>(second + i);
  double total = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < count; ++i) total += double(first[i]) * second[i];
  return total;
}

template <class T>
class DenseResiduals {
 public:
  DenseResiduals(const T* X, const double* column_norms, Index columns, const T* y, Index rows, double l1)
      : norms(column_norms, columns),
        squares(dot(y, y, rows)),
        X_(X),
        y_(y),
        rows_(rows),
        penalty_(l1 * (1 - 1e-9)),
        residuals_(y, y + rows),
        start_(residuals_),
        safe_until_(columns),
        inverse_lengths_(columns) {
    for (Index j = 0; j < columns; ++j) inverse_lengths_[j] = norms[j] > 0 ? 1 / std::sqrt(norms[j]) : 0;
  }

  Index length(Index) const { return rows_; }
  Index work_per_slope() const { return rows_; }

  // The path is measured in straight lines, from the start of one sweep to that of the next. Within a sweep,
  // the steps' lengths bound the distance from its start.
  void begin_sweep() {
    for (Index i = 0; i < rows_; ++i) start_[i] -= residuals_[i];
    travelled_ += std::sqrt(dot(start_.data(), start_.data(), rows_));
    start_ = residuals_, from_start_ = 0;
  }

  bool is_below_penalty(Index j) const { return travelled_ + from_start_ < safe_until_[j]; }

  UXL_INLINE double slope(Index j) {
    const double found = dot(X_ + j * rows_, residuals_.data(), rows_);
    safe_until_[j] = travelled_ - from_start_ + (penalty_ - std::abs(found)) * inverse_lengths_[j];
    return found;
  }

  UXL_INLINE void move(Index j, double step) {
    const T* const column = X_ + j * rows_;
    double* const to = residuals_.data();
    const Index rows = rows_;
    Index i = 0;
    _Pragma("GCC unroll 4") for (; i + kWidth <= rows; i += kWidth)
        store(to + i, load(to + i) - step * load_as<double>(column + i));
    for (; i < rows; ++i) to[i] -= step * column[i];
    from_start_ += std::abs(step) * norms[j] * inverse_lengths_[j];
  }

  void add_products(double& with_itself, double& with_targets) const {
    with_itself += dot(residuals_.data(), residuals_.data(), rows_);
    with_targets += dot(y_, residuals_.data(), rows_);
  }

  const std::span<const double> norms;  // squared, of the columns
  const double squares;                 // of the targets

 private:
  const T *X_, *y_;
  const Index rows_;
  const double penalty_;  // a little less, for rounding
  double travelled_ = 0, from_start_ = 0;
  std::vector<double> residuals_, start_, safe_until_, inverse_lengths_;
};

// `columns` has a row for each column of X, and `norms` their sums of squares.
template <class T>
DescentEnd dense_descent(In<T, 2> columns, In<double> norms, In<T> y, Out<double> coefficients, double l1,
                         double l2, bool positive, double tolerance, Index most_sweeps, Index seed,
                         bool screens, bool checks_last_column, int threads) {
  const Index count = columns.shape(0), rows = columns.shape(1);
  require(count <= INT32_MAX, "the matrix has too many columns");
  require_shape(y, "y", rows), require_shape(norms, "norms", count),
      require_shape(coefficients, "coefficients", count);
  Team team(threads);
  DenseResiduals residuals(columns.data(), norms.data(), count, y.data(), rows, l1);
  const DescentRules rules{l1, l2, positive, tolerance, most_sweeps, seed, screens, checks_last_column};
  return Descent(team, residuals, coefficients.data(), rules).run();
}

const Binding binding([](nb::module_& module) {
  define(module, "dense_descent", dense_descent<float>, dense_descent<double>);
});

}  // namespace
}  // namespace uxl
