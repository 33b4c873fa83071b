// Rows of the training set's kernel matrix, over a chosen list of its columns. Values are computed in
// double, and the solver gets them as the very floats that scikit-learn's solver sees.
#pragma once

#include <memory>
#include <span>

#include "runtime/team.hpp"
#include "svm/libsvm_kernel.hpp"

namespace uxl {

// What the threads of a fit share. `origin` is subtracted from every dense row, so it must be zero
// unless the kernel is RBF.
struct TrainingSet {
  TrainingSet(Team&, const LibsvmKernel&, Points X, const double* origin);

  // Roughly the cycles that one kernel value costs.
  double cost() const;

  const LibsvmKernel& libsvm;
  const Points X;
  const double* const origin;
  std::vector<double> norms, diagonal;  // each row's squared norm and its kernel with itself, as libsvm's
  Index longest_row;                    // in stored values
  bool exact_products;                  // as between counts: no order of summation rounds them
};

// Samples are named by their rows in X.
class KernelRows {
 public:
  explicit KernelRows(const TrainingSet& set) : set(set) {}
  virtual ~KernelRows() = default;

  virtual void set_columns(std::span<const int32_t> samples) = 0;
  // out[k] takes the row of samples[k], and has room for the columns rounded up to kPanel<double>.
  virtual void compute(std::span<const int32_t> samples, float* const* out) = 0;
  virtual void compute(std::span<const int32_t> samples, double* const* out) = 0;
  // How many rows are worth computing together, because reading the columns costs more than using them.
  virtual Index batch() const = 0;

  const TrainingSet& set;
};

constexpr Index kMostBatchRows = 4 * kTileRows;

std::unique_ptr<KernelRows> kernel_rows(Team&, const TrainingSet&);

}  // namespace uxl
