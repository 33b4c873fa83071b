// The clusters' centroids, and lower bounds on Ward's squared distance from one cluster to all the others.
// Bounds come from a float32 copy, in blocks of [column][place], where places keep the order of the clusters.
#pragma once

#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {

// A squared distance, and how far rounding may have left it from SciPy's.
struct Estimate {
  int32_t cluster;
  double value, slack;

  double low() const { return value - slack; }
  double high() const { return value + slack; }
};

class Centroids {
 public:
  static constexpr Index kBlock = 4 * kLanes<float>;

  // They are kept as (x - origin) * scale, which must be at most about one.
  Centroids(Team& team, const Matrix<double>& X, const double* origin, double scale);

  double size(Index cluster) const { return sizes_[cluster]; }
  Estimate between(Index x, Index y) const;
  void merge(Index gone, Index kept);

  // Takes the bounds from `x`. Returns a level that only a few of them are below, and the least.
  std::pair<double, double> scan(Index x);

  // Calls visit(cluster), in their order and until it returns false, where the last bound is at most `level`.
  template <class Visit>
  void for_each_up_to(double level, Visit visit) const {
    const Vec<float> bar = splat(float(min(level * (1 + 1e-6), 1e38)));
    for (Index first = 0; first < Index(clusters_.size()); first += kLanes<float>)
      for (unsigned bits = lanes_at_least(bar, load(&bounds_[first])); bits; bits &= bits - 1)
        if (!visit(clusters_[first + std::countr_zero(bits)])) return;
  }

 private:
  void lay_out();
  void write(Index cluster);

  Team& team_;
  const Index cols_;
  Index live_;
  Buffer<double> exact_;
  std::vector<double> sizes_, lengths_;  // a length is the mean of the points' distances from the origin
  std::vector<int32_t> clusters_, places_;
  Buffer<float> blocks_, weights_, errors_, bounds_;
};

}  // namespace uxl
