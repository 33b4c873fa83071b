// The problems of Fan et al., "LIBLINEAR" (2008): a penalty on w, plus the sum over rows of cost * loss.
// A single problem's positive class is 1. Of several, problem p sets class p against the rest.
#pragma once

#include <numeric>

#include "runtime/random.hpp"
#include "runtime/team.hpp"
#include "solvers/rows.hpp"

namespace uxl::solvers {

enum MarginLoss { kLogistic, kHinge, kSquaredHinge, kInsensitive, kSquaredInsensitive };

struct Margins {
  Margins(Index rows, Index size, const In<double>& target_array, const In<double>& weight_array,
          const In<double, 2>& cost_array, int loss, double epsilon, double tolerance, Index most_steps,
          const Out<double, 2>& coefficient_array, const Out<int32_t>& step_array)
      : problems(cost_array.shape(0)),
        size(size),
        most_steps(most_steps),
        loss(loss),
        epsilon(epsilon),
        tolerance(tolerance),
        targets(target_array.data()),
        weights(weight_array.data()),
        costs(cost_array.data()),
        coefficients(coefficient_array.data()),
        steps(step_array.data()) {
    require_shape(target_array, "targets", rows), require_shape(weight_array, "weights", rows);
    require_shape(cost_array, "costs", problems, 2), require_shape(step_array, "steps", problems);
    require_shape(coefficient_array, "coefficients", problems, size);
    require(loss >= kLogistic && loss <= kSquaredInsensitive, "the loss is unknown");
    require(problems >= 1 && most_steps >= 0 && most_steps <= INT32_MAX && tolerance > 0 && epsilon >= 0,
            "a setting is out of range");
    const auto is_sound = [](double value) { return value >= 0 && value < kInfinity<double>; };
    require(
        std::all_of(costs, costs + 2 * problems, is_sound) && std::all_of(weights, weights + rows, is_sound),
        "a cost or weight is negative, or not finite");
    require(all_finite(targets, rows), "a target is not finite");
    std::fill_n(coefficients, problems * size, 0);
  }

  bool is_regression() const { return loss >= kInsensitive; }

  // A class's sign, or a regression's target.
  double target(Index problem, Index row) const {
    return is_regression() ? targets[row] : targets[row] == (problems > 1 ? problem : 1) ? 1 : -1;
  }
  double cost(Index problem, Index row) const {
    return weights[row] * costs[2 * problem + (target(problem, row) > 0)];
  }
  double* solution(Index problem) const { return coefficients + problem * size; }
  bool is_finite() const { return all_finite(coefficients, problems * size); }

  // A primal solver's gradient must shrink by this factor, which is stricter for a rare class.
  double primal_tolerance(Index positives, Index rows) const {
    return is_regression() ? tolerance
                           : tolerance * std::max<Index>(std::min(positives, rows - positives), 1) / rows;
  }

  const Index problems, size, most_steps;
  const int loss;
  const double epsilon, tolerance;
  const double *targets, *weights, *costs;
  double* coefficients;
  int32_t* steps;
};

// The rows that take part, in the solver's order.
inline void require_order(const In<int32_t>& order, Index rows) {
  require(order.size() >= 1 && order.size() < INT32_MAX && all_below(order.data(), order.size(), rows),
          "the order of the rows is damaged");
}

// The coordinates that a descent still visits, in the order of its last shuffle.
struct ActiveSet {
  explicit ActiveSet(Index count) : items(count), size(count) { std::iota(items.begin(), items.end(), 0); }

  // Calls keep(item), and sets aside those that it refuses. fetch(item, is_near) comes some turns earlier.
  template <class Fetch, class Keep>
  UXL_INLINE void sweep(Team& team, Index work, Fetch fetch, Keep keep) {
    const Index between_checks = 1 + (Index(1) << 22) / (work + 8);
    int32_t* const order = items.data();
    for (Index turn = 0, end = size, unchecked = 0; turn < end; size = end) {
      if (++unchecked == between_checks) team.checkpoint(), unchecked = 0;
      fetch(order[std::min(turn + 8, end - 1)], false), fetch(order[std::min(turn + 3, end - 1)], true);
      if (keep(order[turn])) {
        ++turn;
      } else {
        std::swap(order[turn], order[--end]);
        fetch(order[std::max<Index>(end - 6, 0)], false), fetch(order[std::max<Index>(end - 2, 0)], true);
      }
    }
    team.checkpoint();
  }

  void shuffle(Twister& random) { random.shuffle(items.data(), size); }

  std::vector<int32_t> items;
  Index size;
};

// Along a coordinate with the penalty `kink` * |value|: the Newton step, and how far it is from optimal.
UXL_INLINE double kinked_step(double value, double slope, double curvature, double kink) {
  if (slope + kink < curvature * value) return -(slope + kink) / curvature;
  return slope - kink > curvature * value ? -(slope - kink) / curvature : -value;
}

UXL_INLINE double kinked_violation(double value, double slope, double kink) {
  return value == 0 ? std::max(std::abs(slope) - kink, 0.0) : std::abs(slope + std::copysign(kink, value));
}

// Whether a coordinate at zero lies so far inside the kink that it can be set aside.
UXL_INLINE bool rests(double value, double slope, double kink, double margin) {
  return value == 0 && kink - std::abs(slope) > margin;
}

// A sweep's mark in the log, and its step on the bar.
inline void note_sweep(Team& team, const Log& log, Index sweeps) {
  team.advance("iterations", 0);
  if (sweeps % 10 == 0) log(".");
}

constexpr double kLeastStep = 1e-12;

}  // namespace uxl::solvers
