// The mean and covariance of a changing set of rows, and the inverse of the covariance's Cholesky factor.
// Sums are about a fixed point near the mean, so that a few rows can come and go without a pass over all.
#pragma once

#include <span>
#include <vector>

#include "runtime/simd.hpp"

namespace uxl {

class Support {
 public:
  Support(const Matrix<double>& X, double* mean, double* covariance)
      : mean(mean),
        covariance(covariance),
        whitening(X.cols * X.cols),
        X_(X),
        cols_(X.cols),
        stride_(round_up(cols_, kLanes<double>)),
        anchor_(cols_),
        offsets_(stride_),
        largest_(cols_),
        products_(cols_ * stride_),
        gaps_(kBatch * stride_),
        factor_(cols_ * cols_) {}

  double *const mean, *const covariance;
  std::vector<double> whitening;  // lower triangular, row-major
  double log_determinant = 0, condition = 0;
  double offset = 0;  // the most deviations by which a column's mean is from zero

  void reset(std::span<const int32_t> rows) {
    for (auto* sums : {&anchor_, &offsets_, &largest_, &products_}) std::ranges::fill(*sums, 0);
    for (const int32_t row : rows)
      for (Index c = 0; c < cols_; ++c) anchor_[c] += X_.row(row)[c];
    for (double& sum : anchor_) sum /= rows.size();
    count_ = rows.size();
    exchange(rows, {});
  }

  // Returns false if the rows that left have cost the sums their precision.
  bool exchange(std::span<const int32_t> coming, std::span<const int32_t> going) {
    add(coming, 1);
    for (Index c = 0; c < cols_; ++c) largest_[c] = max(largest_[c], products_[c * stride_ + c] / count_);
    add(going, -1);
    bool is_precise = true;
    for (Index i = 0; i < cols_; ++i) {
      mean[i] = anchor_[i] + offsets_[i] / count_;
      for (Index j = 0; j <= i; ++j)
        covariance[i * cols_ + j] = covariance[j * cols_ + i] =
            (products_[i * stride_ + j] - offsets_[i] * offsets_[j] / count_) / count_;
      is_precise &= 8 * covariance[i * cols_ + i] >= largest_[i];
    }
    return is_precise;
  }

  // Returns false if the covariance is not positive definite.
  bool factorise() {
    const Index n = cols_;
    double trace = 0;
    log_determinant = condition = offset = 0;
    std::ranges::fill(whitening, 0);
    // The upper factor is built row by row, and each of its columns gives a row of the inverse.
    for (Index i = 0; i < n; ++i) {
      double *const row = &factor_[i * n], *const inverse = &whitening[i * n];
      std::copy(covariance + i * n + i, covariance + (i + 1) * n, row + i);
      inverse[i] = 1;
      for (Index k = 0; k < i; ++k) {
        subtract(row + i, &factor_[k * n + i], factor_[k * n + i], n - i);
        subtract(inverse, &whitening[k * n], factor_[k * n + i], k + 1);
      }
      if (!(row[i] > 0)) return false;
      log_determinant += std::log(row[i]), trace += covariance[i * n + i];
      const double scale = 1 / std::sqrt(row[i]);
      for (Index j = i; j < n; ++j) row[j] *= scale;
      for (Index j = 0; j <= i; ++j) inverse[j] *= scale;
    }
    for (Index c = 0; c < n; ++c) {
      double precision = 0;
      for (Index i = c; i < n; ++i) precision += whitening[i * n + c] * whitening[i * n + c];
      condition += trace * precision, offset = max(offset, std::abs(mean[c]) * std::sqrt(precision));
    }
    return true;
  }

 private:
  static constexpr Index kBatch = 8;

  static void subtract(double* __restrict from, const double* __restrict values, double factor, Index count) {
    for (Index i = 0; i < count; ++i) from[i] -= factor * values[i];
  }

  void add(std::span<const int32_t> rows, double sign) {
    for (size_t first = 0; first < rows.size(); first += kBatch) {
      for (size_t k = 0; k < kBatch; ++k) {
        const double* x = first + k < rows.size() ? X_.row(rows[first + k]) : anchor_.data();
        for (Index c = 0; c < cols_; ++c) gaps_[k * stride_ + c] = x[c] - anchor_[c];
      }
      for (Index j = 0; j < cols_; j += kLanes<double>) {
        Vec<double> gaps[kBatch], total{};
        UXL_UNROLL for (int k = 0; k < kBatch; ++k) total += gaps[k] = sign * load(&gaps_[k * stride_ + j]);
        store(&offsets_[j], load(&offsets_[j]) + total);
        for (Index i = j; i < cols_; ++i) {
          Vec<double> sum{};
          UXL_UNROLL for (int k = 0; k < kBatch; ++k) sum += gaps[k] * gaps_[k * stride_ + i];
          store(&products_[i * stride_ + j], load(&products_[i * stride_ + j]) + sum);
        }
      }
    }
  }

  const Matrix<double> X_;
  const Index cols_, stride_;
  double count_ = 0;
  std::vector<double> anchor_, offsets_, largest_, products_, gaps_, factor_;
};

}  // namespace uxl
