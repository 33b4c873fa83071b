// The losses that boosting descends, and the arguments that their kernels share.
// Predictions have a row for each output: one, or under the log loss one for each of many classes.
#pragma once

#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl::histograms {

// `LOSSES` of operations/histograms.py.
enum class Loss { kSquaredError, kAbsoluteError, kQuantile, kPoisson, kGamma, kLog };

inline Loss checked_loss(int number, const In<double>& y, const In<double, 2>& predictions) {
  const Index outputs = predictions.shape(0);
  require(number >= 0 && number <= int(Loss::kLog), "there is no such loss");
  require(outputs == 1 || (outputs > 1 && Loss(number) == Loss::kLog), "this loss has one output");
  require_shape(predictions, "predictions", outputs, y.size());
  return Loss(number);
}

}  // namespace uxl::histograms
