// Minkowski distances in their reduced form, before the root. Every one is summed in double, column by
// column, so a pair has one value whichever kernel meets it. Include this only in *_strict.cpp files.
#pragma once

#include "runtime/simd.hpp"

namespace uxl {

using Pair = VectorOf<double, 2>::type;

class Norm {
  enum Kind { kEuclidean, kManhattan, kChebyshev, kWholePower, kRealPower };

 public:
  explicit Norm(double p)
      : p_(p),
        kind_(p == 2                          ? kEuclidean
              : p == 1                        ? kManhattan
              : p == kInfinity<double>        ? kChebyshev
              : p <= 16 && p == std::floor(p) ? kWholePower
                                              : kRealPower) {
    require(p >= 1, "p must be at least one");
  }

  double p() const { return p_; }
  bool euclidean() const { return kind_ == kEuclidean; }
  bool manhattan() const { return kind_ == kManhattan; }
  bool has_root() const { return kind_ != kManhattan && kind_ != kChebyshev; }

  // Calls loop(add), where add(sums, gaps) takes one more column into a vector of reduced distances.
  template <class Loop>
  UXL_INLINE auto with(Loop loop) const {
    switch (kind_) {
      case kEuclidean:
        return loop([](auto sum, auto gap) { return sum + gap * gap; });
      case kManhattan:
        return loop([](auto sum, auto gap) { return sum + max(gap, -gap); });
      case kChebyshev:
        return loop([](auto sum, auto gap) { return max(sum, max(gap, -gap)); });
      case kWholePower:
        return loop([times = int(p_)](auto sum, auto gap) {
          auto power = gap = max(gap, -gap);
          for (int done = 1; done < times; ++done) power *= gap;
          return sum + power;
        });
      default:
        return loop([p = p_](auto sum, auto gap) {
          for (size_t lane = 0; lane < sizeof gap / sizeof(double); ++lane)
            sum[lane] += std::pow(std::abs(gap[lane]), p);
          return sum;
        });
    }
  }

  double reduce(double distance) const {
    return with([&](auto add) { return add(Pair{}, Pair{distance, 0})[0]; });
  }

  double root(double reduced) const {
    return euclidean() ? std::sqrt(reduced) : has_root() ? std::pow(reduced, 1 / p_) : reduced;
  }

  // From a point to the first `count` rows of block[column][row]. Whole vectors are read and written.
  void to_block(const double* point, const double* block, Index stride, Index count, Index cols,
                double* out) const {
    with([&](auto add) {
      constexpr int kWidth = kLanes<double>;
      Index r = 0;
      for (; r + 3 * kWidth < count; r += 4 * kWidth) sweep<4>(add, point, block + r, stride, cols, out + r);
      for (; r + kWidth < count; r += 2 * kWidth) sweep<2>(add, point, block + r, stride, cols, out + r);
      if (r < count) sweep<1>(add, point, block + r, stride, cols, out + r);
    });
  }

 private:
  template <int kVectors, class Add>
  static UXL_INLINE void sweep(Add add, const double* point, const double* block, Index stride, Index cols,
                               double* out) {
    Vec<double> sums[kVectors] = {};
    for (Index c = 0; c < cols; ++c) {
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] = add(sums[v], load(block + c * stride + v * kLanes<double>) - point[c]);
      }
    }
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) store(out + v * kLanes<double>, sums[v]);
  }

  double p_;
  Kind kind_;
};

// Calls visit(i) where values[i] <= limit, for i < count in order. A visit may lower the limit.
template <class Visit>
UXL_INLINE void for_each_within(const double* values, Index count, const double& limit, Visit visit) {
  for (Index base = 0; base < count; base += kLanes<double>) {
    for_each_bit(lanes_at_least(splat(limit), load(values + base)), [&](int lane) {
      if (base + lane < count && values[base + lane] <= limit) visit(base + lane);
    });
  }
}

}  // namespace uxl
