// Rows of the training set's kernel matrix, over a chosen list of its columns. Values are computed in
// double and stored as float, which is the matrix that scikit-learn's solver sees.
#pragma once

#include <memory>
#include <span>

#include "runtime/team.hpp"
#include "svm/kernel_function.hpp"

namespace uxl {

// Samples are named by their rows in X.
class KernelRows {
 public:
  virtual ~KernelRows() = default;

  virtual void set_columns(std::span<const int32_t> samples) = 0;
  // out[k] takes the row of samples[k], and has room for the columns rounded up to kPanel<double>.
  virtual void compute(std::span<const int32_t> samples, float* const* out) = 0;
  virtual double diagonal(int32_t sample) const = 0;
  // Roughly the cycles that one value costs.
  virtual double cost() const = 0;
  // How many rows are worth computing together, because reading the columns costs more than using them.
  virtual Index batch() const = 0;
};

// `origin` is subtracted from every row, so it must be zero unless the kernel is RBF.
std::unique_ptr<KernelRows> kernel_rows(Team&, KernelFunction, Matrix<double> X, const double* origin);
std::unique_ptr<KernelRows> kernel_rows(Team&, KernelFunction, Csr X);

}  // namespace uxl
