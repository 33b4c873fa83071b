// The steps that SAGA owes a coefficient whose column has been absent. Step t moves it by -gradient *
// rate[t], and then towards zero by threshold[t]. Both are kept as running totals, so a run of steps is a
// difference.
#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "runtime/simd.hpp"

namespace uxl::solvers {

template <class V>
UXL_INLINE V soft_threshold(V value, V by) {
  return value - min(max(value, -by), by);
}

template <class T>
struct LaggedSteps {
  std::vector<T> rates, thresholds;  // the totals before each step

  // Steps `end` - 1 down to `begin`, which is scikit-learn's order. It takes them one by one. But in that
  // order the rate never falls beside the threshold, so a path has at most three stretches, found by
  // bisection: up to zero against the gradient's pull, held by the threshold, and then away.
  T take(T start, T gradient, Index begin, Index end) const {
    const double pull = std::abs(gradient), sign = gradient > 0 ? -1 : 1;
    const auto rise = [&](Index from, Index to) { return pull * (double(rates[to]) - rates[from]); };
    const auto fall = [&](Index from, Index to) { return double(thresholds[to]) - thresholds[from]; };
    const auto first_where_not = [&](auto holds) {
      const auto steps = std::views::iota(int32_t(begin), int32_t(end));
      return begin + (std::ranges::partition_point(steps, holds) - steps.begin());
    };
    double value = sign * start;
    if (value < 0) {
      const auto reached = [&](Index from) { return value + rise(from, end) + fall(from, end); };
      if (reached(begin) < 0) return T(sign * reached(begin));
      const Index crossing = std::max(begin, first_where_not([&](Index t) { return reached(t) >= 0; }) - 1);
      value =
          std::max(0.0, reached(crossing + 1) + rise(crossing, crossing + 1) - fall(crossing, crossing + 1));
      end = crossing;
    }
    if (end > begin && rise(end - 1, end) < fall(end - 1, end)) {
      const Index turn = first_where_not([&](Index t) { return rise(t, t + 1) >= fall(t, t + 1); });
      value = std::max(0.0, value + rise(turn, end) - fall(turn, end)), end = turn;
    }
    return T(sign * std::max(0.0, value + rise(begin, end) - fall(begin, end)));
  }
};

}  // namespace uxl::solvers
