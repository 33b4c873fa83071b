// The variables of one sign that the solver has in view, and the vector loops over them. A variable's
// pull is -y * gradient; `I_up` and `I_low` are 0 where y * alpha may grow, or shrink, and infinite
// elsewhere.
#pragma once

#include <vector>

#include "svm/libsvm_kernel.hpp"

namespace uxl {

// The largest lane, in every lane.
template <int kBlock = 1>
UXL_INLINE Vec<double> largest_lane(Vec<double> a) {
  if constexpr (kBlock < kLanes<double>) {
    Vec<double> b = a;
    swap_blocks<kBlock>(a, b, std::make_integer_sequence<int, kLanes<double>>());
    return largest_lane<2 * kBlock>(max(a, b));
  }
  return a;
}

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

// Adds `factor` times a kernel row to `sums`, which is padded to whole vectors.
inline void add_row(double* sums, Index count, const float* row, double factor) {
  for (Index t = 0; t < count; t += kLanes<double>)
    store(sums + t, multiply_add(load_as<double>(row + t), factor, load(sums + t)));
}

struct Side {
  static constexpr Index kStep = kLanes<double>;

  Index first_column = 0, count = 0;  // the part of a kernel row that belongs to these variables
  std::vector<int32_t> variables;
  Buffer<double> pull, diagonal;
  Buffer<float> I_up, I_low;

  void resize(Index size) {
    count = size;
    variables.resize(size);
    const Index padded = round_up(size, kStep);
    pull.reserve(padded), diagonal.reserve(padded), I_up.reserve(padded), I_low.reserve(padded);
    for (Index t = size; t < padded; ++t) pull[t] = diagonal[t] = 0, I_up[t] = I_low[t] = kInfinity<float>;
  }

  // Offers the pull of each variable in I_up. With rows given, first applies a step's changes.
  template <bool kUpdate>
  void select_up(Best& best, const float* row_i = nullptr, double change_i = 0, const float* row_j = nullptr,
                 double change_j = 0) {
    double* const pulls = pull.data();
    const float* const penalties = I_up.data();
    Vec<double> bar = splat(best.value);
    for (Index t = 0, end = count, offset = first_column; t < end; t += kStep) {
      Vec<double> value = load(pulls + t);
      if constexpr (kUpdate) {
        value -= multiply_add(load_as<double>(row_i + offset + t), change_i,
                              load_as<double>(row_j + offset + t) * change_j);
        store(pulls + t, value);
      }
      value -= load_as<double>(penalties + t);
      if (lanes_at_least(value, bar)) [[unlikely]] {
        bar = largest_lane(max(bar, value));
        for_each_bit(lanes_at_least(value, bar), [&](int lane) { best.offer(bar[0], variables[t + lane]); });
      }
    }
  }

  // Offers the gain of pairing each variable in I_low with one of I_up, and returns the widest gap
  // between their pulls. A product screens the candidates, so that few of them need the division.
  template <bool kUnitDiagonal>
  double find_partner(Best& best, double up_pull, double up_diagonal, const float* up_row) const {
    const double *const pulls = pull.data(), *const diagonals = diagonal.data();
    const float *const penalties = I_low.data(), *const row = up_row + first_column;
    const auto screen = [&] { return splat(std::max(best.value * (1 - 1e-14), 1e-290)); };
    Vec<double> widest = splat(-kInfinity<double>), bar = screen();
    for (Index t = 0, end = count; t < end; t += kStep) {
      const Vec<double> gap = up_pull - load(pulls + t) - load_as<double>(penalties + t);
      widest = max(widest, gap);
      const Vec<double> ends = kUnitDiagonal ? splat(2.0) : up_diagonal + load(diagonals + t);
      const Vec<double> bend = ends - 2 * load_as<double>(row + t),
                        curvature = bend > 0 ? bend : splat(kFlattest);
      const Vec<double> open = max(Vec<double>{}, gap), square = open * open;
      if (lanes_at_least(square, bar * curvature)) [[unlikely]] {
        const Vec<double> gain = open > 0 ? square / curvature : splat(-1.0);
        const Vec<double> most = largest_lane(max(Vec<double>{}, gain));
        for_each_bit(lanes_at_least(gain, most), [&](int lane) { best.offer(most[0], variables[t + lane]); });
        bar = screen();
      }
    }
    return largest_lane(widest)[0];
  }
};

}  // namespace uxl
