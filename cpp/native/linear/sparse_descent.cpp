// Coordinate descent for the elastic net on a CSC matrix whose columns are to be centred. The residuals leave
// out the means' part, which is one number, so a step costs a column's entries and not a pass over all rows.
#include "linear/descent.hpp"

namespace uxl {
namespace {

class SparseResiduals {
 public:
  // `columns` has a row for each column of X. The targets are centred, and weights add up to the rows.
  SparseResiduals(const Compressed<double>& columns, const double* means, const double* y,
                  const double* weights)
      : norms(columns.rows), X_(columns), means_(means), y_(y), weights_(weights), residuals_(X_.cols) {
    for (Index i = 0; i < X_.cols; ++i) residuals_[i] = weight(i) * y[i], squares += residuals_[i] * y[i];
    for (Index j = 0; j < X_.rows; ++j) {
      double absent = X_.cols;
      for (Index k = X_.starts[j]; k < X_.starts[j + 1]; ++k) {
        const double own = weight(X_.indices[k]), offset = X_.values[k] - means[j];
        norms[j] += own * offset * offset, absent -= own;
      }
      norms[j] += std::max(absent, 0.0) * means[j] * means[j];
    }
  }

  Index length(Index j) const { return X_.starts[j + 1] - X_.starts[j]; }
  Index work_per_slope() const { return 4 * X_.entries() / X_.rows; }

  // A short column's slope costs no more than a bound on it would.
  void begin_sweep() {}
  bool is_below_penalty(Index) const { return false; }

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

  void move(Index j, double step) {
    offset_ += step * means_[j];
    X_.scatter(j, [&, to = residuals_.data()](Index i, double value) { to[i] -= weight(i) * value * step; });
  }

  void add_products(double& with_itself, double& with_targets) const {
    for (Index i = 0; i < X_.cols; ++i) {
      const double own = residuals_[i] + weight(i) * offset_;
      with_itself += weight(i) ? own * own / weight(i) : 0, with_targets += own * y_[i];
    }
  }

  std::vector<double> norms;  // squared, of the columns
  double squares = 0;         // of the targets

 private:
  double weight(Index row) const { return weights_ ? weights_[row] : 1; }

  const Compressed<double> X_;
  const double *means_, *y_, *weights_;
  double offset_ = 0;
  std::vector<double> residuals_;
};

DescentEnd sparse_descent(In<double> values, In<int32_t> indices, In<int32_t> starts, In<double> means,
                          In<double> y, In<double> weights, Out<double> coefficients, double l1, double l2,
                          bool positive, double tolerance, Index most_sweeps, Index seed, bool screens,
                          bool checks_last_column, int threads) {
  const Compressed<double> columns = compressed(values, indices, starts, y.size());
  require_shape(means, "means", columns.rows), require_shape(coefficients, "coefficients", columns.rows);
  const double* factors = optional_weights(weights, y.size());
  Team team(threads);
  SparseResiduals residuals(columns, means.data(), y.data(), factors);
  const DescentRules rules{l1, l2, positive, tolerance, most_sweeps, seed, screens, checks_last_column};
  return Descent(team, residuals, coefficients.data(), rules).run();
}

const Binding binding([](nb::module_& module) { define(module, "sparse_descent", sparse_descent); });

}  // namespace
}  // namespace uxl
