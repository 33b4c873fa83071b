// The variables of one sign that the solver has in view, and the vector loops over them. A variable's
// pull is -y * gradient; `rise` and `fall` are 0 where y * alpha may move that way and infinite elsewhere.
#pragma once

#include <vector>

#include "runtime/simd.hpp"

namespace uxl {

// The largest value offered so far. Among equals, the variable of the highest rank wins.
struct Best {
  const int32_t* rank;
  double value = std::numeric_limits<double>::lowest();
  Index variable = -1;

  void offer(double candidate, Index of) {
    if (candidate > value || (candidate == value && (variable < 0 || rank[of] > rank[variable])))
      value = candidate, variable = of;
  }
};

// Stands in for the curvature along a direction in which the kernel is not positive.
constexpr double kFlattest = 1e-12;

// a * b + c, rounded as in libsvm's gradient: scikit-learn's builds for Arm fuse it in their C++, though
// not in their C.
template <class V>
UXL_INLINE V multiply_add(V a, double b, V c) {
#if defined(__aarch64__)
  if constexpr (std::is_same_v<V, double>)
    return std::fma(a, b, c);
  else
    return vfmaq_n_f64(c, a, b);
#else
  return a * b + c;
#endif
}

struct Side {
  static constexpr Index kStep = kLanes<double>;

  Index first_column = 0, count = 0;  // the part of a kernel row that belongs to these variables
  std::vector<int32_t> variables;
  Buffer<double> pull, diagonal;
  Buffer<float> rise, fall;

  void resize(Index size) {
    count = size;
    variables.resize(size);
    const Index padded = round_up(size, kStep);
    pull = Buffer<double>(padded, 0), diagonal = Buffer<double>(padded, 0);
    rise = Buffer<float>(padded, kInfinity<float>), fall = Buffer<float>(padded, kInfinity<float>);
  }

  // Offers the pull of each variable that may rise. With rows given, first applies a step's changes.
  template <bool kUpdate>
  void find_riser(Best& best, const float* row_i = nullptr, double change_i = 0, const float* row_j = nullptr,
                  double change_j = 0) {
    double* const pulls = pull.data();
    const float* const penalties = rise.data();
    Vec<double> bar = splat(best.value);
    for (Index t = 0, end = count, offset = first_column; t < end; t += kStep) {
      Vec<double> value = load(pulls + t);
      if constexpr (kUpdate) {
        value -= multiply_add(load_as<double>(row_i + offset + t), change_i,
                              load_as<double>(row_j + offset + t) * change_j);
        store(pulls + t, value);
      }
      if (const unsigned hits = lanes_at_least(value - load_as<double>(penalties + t), bar)) [[unlikely]] {
        for_each_bit(hits, [&](int lane) { best.offer(pulls[t + lane], variables[t + lane]); });
        bar = splat(best.value);
      }
    }
  }

  // Offers the gain of pairing each variable that may fall with a riser, and returns the widest gap
  // between their pulls. A product screens the candidates, so that few of them need the division.
  template <bool kUnitDiagonal>
  double find_partner(Best& best, double riser_pull, double riser_diagonal, const float* riser_row) const {
    const double *const pulls = pull.data(), *const diagonals = diagonal.data();
    const float *const penalties = fall.data(), *const row = riser_row + first_column;
    const auto screen = [&] { return splat(std::max(best.value * (1 - 1e-14), 1e-290)); };
    Vec<double> widest = splat(-kInfinity<double>), bar = screen();
    for (Index t = 0, end = count; t < end; t += kStep) {
      const Vec<double> gap = riser_pull - load(pulls + t) - load_as<double>(penalties + t);
      widest = max(widest, gap);
      const Vec<double> ends = kUnitDiagonal ? splat(2.0) : riser_diagonal + load(diagonals + t);
      const Vec<double> bend = ends - 2 * load_as<double>(row + t),
                        curvature = bend > 0 ? bend : splat(kFlattest);
      const Vec<double> open = max(Vec<double>{}, gap), square = open * open;
      if (const unsigned hits = lanes_at_least(square, bar * curvature)) [[unlikely]] {
        const Vec<double> gain = square / curvature;
        for_each_bit(hits, [&](int lane) {
          if (open[lane] > 0) best.offer(gain[lane], variables[t + lane]);
        });
        bar = screen();
      }
    }
    double result = widest[0];
    for (int lane = 1; lane < kStep; ++lane) result = max(result, widest[lane]);
    return result;
  }
};

}  // namespace uxl
