// The haversine distance between two (latitude, longitude) pairs, rounded as in scikit-learn.
// Searches run on the points in space, where a chord is never longer than its arc.
#pragma once

#include <cmath>

namespace uxl {

static inline double reduced_haversine(const double* a, const double* b) {
  const double north = std::sin(0.5 * (a[0] - b[0])), east = std::sin(0.5 * (a[1] - b[1]));
  return north * north + std::cos(a[0]) * std::cos(b[0]) * east * east;
}

static inline double haversine(const double* a, const double* b) {
  return 2 * std::asin(std::sqrt(reduced_haversine(a, b)));
}

}  // namespace uxl
