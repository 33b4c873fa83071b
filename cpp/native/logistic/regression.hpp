// The losses of generalised linear models and of Huber's regression, for a vector of rows' scores.
// They share the logistic loss's pass over X, with one output.
#pragma once

#include "runtime/elementary.hpp"

namespace uxl::logistic {

// `Loss` of operations/regression.py.
struct Regression {
  enum Kind { kSquared, kTweedie, kHuber, kCount };

  Regression(int kind, double shape, double scale) : kind(Kind(kind)), shape(shape), scale(scale) {
    require(kind >= 0 && kind < kCount, "the loss is out of range");
  }

  // Leaves the derivative of the weighted loss by each score, and returns that loss.
  // `by_scale` gets its derivative by the scale.
  template <class T>
  UXL_INLINE Vec<T> differentiate(T* scores, Vec<T> y, Vec<T> weight, Vec<T>& by_scale) const {
    const Vec<T> score = load(scores);
    Vec<T> loss, slope;
    if (kind == kHuber) {
      const Vec<T> miss = score - y, limit = splat(T(shape));
      const Vec<T> clipped = max(min(miss / T(scale), limit), -limit), rest = 1 - clipped * clipped;
      loss = 2 * clipped * miss + T(scale) * rest, slope = 2 * clipped, by_scale = weight * rest;
    } else if (kind == kSquared || shape == 0) {
      const Vec<T> mean = kind == kSquared ? score : exp_lanes(score), miss = mean - y;
      loss = miss * miss / 2, slope = kind == kSquared ? miss : miss * mean;
    } else if (shape == 1) {
      const Vec<T> mean = exp_lanes(score);
      loss = mean - y * score, slope = mean - y;
    } else {
      const Vec<T> pull = y * exp_lanes(T(1 - shape) * score);
      const Vec<T> push = shape == 2 ? splat(T(1)) : exp_lanes(T(2 - shape) * score);
      loss = (shape == 2 ? score : push / T(2 - shape)) - pull / T(1 - shape), slope = push - pull;
    }
    store(scores, weight * slope);
    return weight * loss;
  }

  Kind kind;
  double shape, scale;
};

}  // namespace uxl::logistic
