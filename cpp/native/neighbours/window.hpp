// The kernel of a density estimate, less its constant, and the running sum of its values for one query.
// Values are kept relative to that of the nearest row so far, so that a far query does not underflow.
#pragma once

#include "runtime/simd.hpp"

namespace uxl {

struct Window {
  // In the order of WINDOWS in density.py.
  enum Shape { kGaussian, kExponential, kTophat, kEpanechnikov, kLinear, kCosine, kCount };
  // What the kernel is given for a pair.
  enum Form { kDistance, kSquare, kSquaredChord };

  Shape shape;
  Form form;
  double bandwidth;
};

class WindowSum {
 public:
  explicit WindowSum(const Window& window) : window_(window) {}

  double sum = 0;

  double logarithm() const { return std::log(sum) - shift_; }
  // An absolute value in the units of `sum`.
  double scaled(double value) const { return value ? value * std::exp(shift_) : 0; }
  // Whether `at` can be trusted: a row has set the units, or none need be set.
  bool has_units() const { return sum > 0 || window_.shape > Window::kExponential; }

  // The kernel at the nearest and the furthest point of a box.
  std::pair<double, double> at(double near, double far) const;

  // Both arrays have room for whole vectors, and `gaps` is overwritten. `weights` may be null.
  void add(double* gaps, const double* weights, Index count);

 private:
  const Window window_;
  double shift_ = 0;
};

}  // namespace uxl
