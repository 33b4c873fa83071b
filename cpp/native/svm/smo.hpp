// The dual problem that every SVM reduces to: minimise a'Qa / 2 + p'a, with Q[s][t] = y[s] y[t] K[s][t],
// subject to 0 <= a <= bounds and y'a fixed. Variables with y = +1 come first.
#pragma once

#include "svm/kernel_rows.hpp"

namespace uxl {

struct DualProblem {
  // Rows of X. There is a variable for each, or, in a regression, one of each sign.
  std::span<const int32_t> samples;
  Index variables, positives;
  const double *linear, *bounds;
  double* alpha;     // a feasible start, and then the solution
  Index number = 0;  // its place in the log
};

struct SolverSettings {
  bool by_sign;  // each sign's sum is fixed too, as in the nu formulations
  double tolerance;
  bool shrinking;
  Index max_steps;  // negative for no limit
  double cache_bytes;
};

struct DualReport {
  // The value of -y * gradient that free variables share, for y = +1 and for y = -1. They are equal
  // unless by_sign is set.
  double levels[2];
  Index steps;
  bool stopped_early, overflowed;
};

// It keeps its memory from one problem to the next, since a small one takes less time than allocating.
class DualSolver {
 public:
  virtual ~DualSolver() = default;
  virtual DualReport solve(KernelRows&, const DualProblem&) = 0;
};

std::unique_ptr<DualSolver> dual_solver(Team&, const SolverSettings&);

}  // namespace uxl
