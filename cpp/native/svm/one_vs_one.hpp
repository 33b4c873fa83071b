// A classifier's fit: a machine for each pair of classes, and one for each of the pair's calibration folds.
// Samples are grouped by class, and results for a sample lie in tables that `Classes::against` indexes.
#pragma once

#include "svm/platt.hpp"
#include "svm/smo.hpp"

namespace uxl {

struct OneVsOne {
  Classes classes;
  const int32_t* samples;  // rows of X
  const double* bounds;    // for each of them
  double nu;               // used if the solver's settings are by_sign
  uint32_t seed;           // of the folds
  double* coefficients;
  double* held_out;  // each sample's decision value from the fold that left it out, or null for no folds
  double* intercepts;
  int64_t* steps;
};

enum class Outcome { kConverged, kStoppedEarly, kOverflowed };

Outcome train_pairs(Team&, const TrainingSet&, const OneVsOne&, SolverSettings);

}  // namespace uxl
