// The losses of stochastic gradient descent, at a score p. A class's y is 1 or -1, but the logistic loss's
// is 1 or 0. A derivative rounds as scikit-learn's does, since the descent can magnify its last bit.
#pragma once

#include "runtime/simd.hpp"

namespace uxl::solvers {

struct SgdLoss {
  enum Kind {
    kHinge,
    kSquaredHinge,
    kModifiedHuber,
    kLogistic,
    kSquared,
    kHuber,
    kInsensitive,
    kSquaredInsensitive
  };

  int kind;
  double edge;  // a hinge's threshold, or the epsilon of a loss that has one

  bool has_flat_slopes() const { return kind != kLogistic && kind != kSquared; }
  bool has_small_slopes() const {
    return kind == kHinge || kind == kModifiedHuber || kind == kLogistic || kind == kInsensitive;
  }

  UXL_INLINE double slope(double y, double p) const {
    const double margin = p * y, error = p - y, excess = std::abs(error) - edge;
    switch (kind) {
      case kHinge:
        return margin <= edge ? -y : 0;
      case kSquaredHinge:
        return margin < edge ? -2 * y * (edge - margin) : 0;
      case kModifiedHuber:
        return margin >= 1 ? 0 : margin >= -1 ? -2 * y * (1 - margin) : -4 * y;
      case kLogistic: {
        if (!(p > -37)) return std::exp(p) - y;
        const double odds = std::exp(-p);
        return (1 - y - y * odds) / (1 + odds);
      }
      case kSquared:
        return error;
      case kHuber:
        return excess <= 0 ? error : error >= 0 ? edge : -edge;
      case kInsensitive:
        return excess > 0 ? std::copysign(1, error) : 0;
      default:
        return excess > 0 ? std::copysign(2 * excess, error) : 0;
    }
  }

  UXL_INLINE double value(double y, double p, double slope) const {
    const double margin = p * y, gap = std::abs(p - y);
    switch (kind) {
      case kHinge:
        return margin <= edge ? edge - margin : 0;
      case kModifiedHuber:
        return margin >= -1 ? slope * slope / 4 : -4 * margin;
      case kLogistic: {
        // The slope's size is the probability of the wrong class.
        const double against = y > 0 ? -p : p, wrong = std::abs(slope);
        return std::max(against, 0.0) - std::log(against > 0 ? wrong : 1 - wrong);
      }
      case kSquared:
        return gap * gap / 2;
      case kHuber:
        return gap <= edge ? gap * gap / 2 : edge * (gap - edge / 2);
      case kInsensitive:
        return gap > edge ? gap - edge : 0;
      default:
        return slope * slope / 4;
    }
  }
};

}  // namespace uxl::solvers
