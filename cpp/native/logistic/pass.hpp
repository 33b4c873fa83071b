// One read of X for the loss and its gradient, or for a Hessian product: each block of rows is scored,
// and, while still in the cache, added to the sums. Parameters are [column][output], intercepts last.
#pragma once

#include <nanobind/stl/pair.h>

#include <optional>

#include "logistic/link.hpp"
#include "logistic/regression.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl::logistic {

// With a direction the pass is a Hessian product, and needs no labels. Empty weights are all one.
template <class S>
struct Problem {
  Problem(Index rows, Index cols, const In<S>& label_array, const In<S>& weight_array,
          const In<double, 2>& model_array, const In<double, 2>& direction_array, const Out<double, 2>& sums)
      : rows(rows),
        cols(cols),
        outputs(model_array.shape(1)),
        scores(direction_array.size() ? 2 * outputs : outputs),
        labels(label_array.data()),
        weights(weight_array.size() ? weight_array.data() : nullptr),
        model(model_array.data()),
        direction(direction_array.size() ? direction_array.data() : nullptr),
        out(sums.data()) {
    require(rows > 0 && cols > 0 && outputs > 0, "there must be rows, columns and outputs");
    require(cols <= INT32_MAX, "the matrix has too many columns");
    require_shape(model_array, "the model", cols + 1);
    require_shape(sums, "out", cols + 1, outputs);
    if (weights) require_shape(weight_array, "weights", rows);
    if (direction)
      require_shape(direction_array, "the direction", cols + 1, outputs);
    else
      require_shape(label_array, "labels", rows);
  }

  // The labels are then the targets.
  Problem(Index rows, Index cols, const In<S>& y, const In<S>& weight_array, const In<double, 2>& model_array,
          const Regression& loss, const Out<double, 2>& sums)
      : Problem(rows, cols, y, weight_array, model_array, In<double, 2>(), sums) {
    require(outputs == 1, "a regression has one output");
    regression = loss;
  }

  double parameter(Index column, Index score) const {
    return score < outputs ? model[column * outputs + score] : direction[(column - 1) * outputs + score];
  }

  const Index rows, cols, outputs, scores;
  const S *labels, *weights;
  const double *model, *direction;
  double* out;
  std::optional<Regression> regression;
};

// The loss, and its derivative by a regression's scale.
using Value = std::pair<double, double>;

// How a kind of matrix wants its pass cut up, and where it keeps the sum for a column and an output.
struct Plan {
  Index block_rows, operations_per_row, affordable_parts;
  Index sums_size, column_step, output_step;
};

template <class T>
UXL_INLINE void add_lanes(double* sums, Index step, Vec<T> values) {
  T lanes[kLanes<T>];
  store(lanes, values);
  UXL_UNROLL for (int k = 0; k < kLanes<T> / kLanes<double>; ++k) {
    store(sums + k * step, load(sums + k * step) + load_as<double>(lanes + k * kLanes<double>));
  }
}

// Turns a block's products with the coefficients into derivatives. `totals` has a vector for each
// intercept's sum, and then two for the Value.
template <class T, class S>
void respond(const Problem<S>& problem, Index first, Index count, T* scores, double* totals) {
  for (Index r = 0; r < count; r += kLanes<T>) {
    const auto of_rows = [&](const S* values) {
      if (r + kLanes<T> <= count) return values ? load_as<T>(values + first + r) : splat(T(1));
      T padded[kLanes<T>] = {};
      for (Index k = r; k < count; ++k) padded[k - r] = values ? values[first + k] : 1;
      return load(padded);
    };
    T* column = scores + r;
    for (Index k = 0; k < problem.scores; ++k)
      store(column + k * kBlockRows, load(column + k * kBlockRows) + T(problem.parameter(problem.cols, k)));
    double* const value = totals + problem.outputs * kLanes<double>;
    const Vec<T> weight = of_rows(problem.weights);
    if (problem.direction) {
      curve(column, problem.outputs, weight);
    } else if (problem.regression) {
      Vec<T> by_scale{};
      add_lanes<T>(value, 0,
                   problem.regression->differentiate(column, of_rows(problem.labels), weight, by_scale));
      add_lanes<T>(value + kLanes<double>, 0, by_scale);
    } else {
      add_lanes<T>(value, 0, differentiate(column, problem.outputs, of_rows(problem.labels), weight));
    }
    for (Index k = 0; k < problem.outputs; ++k)
      add_lanes<T>(totals + k * kLanes<double>, 0, load(column + k * kBlockRows));
  }
}

// Fills `problem.out`. `add_block(first, count, scores, sums, respond)` scores the
// rows, calls `respond()`, and adds them to `sums`. The parts do not depend on the thread count.
template <class T, class S, class AddBlock>
Value run_pass(const Problem<S>& problem, const Plan& plan, Team& team, AddBlock add_block) {
  constexpr Index kMostParts = 128, kLanesOfSums = kLanes<double>;
  const Index blocks = ceil_div(problem.rows, plan.block_rows);
  const Index grain = grain_for(plan.operations_per_row + 16 * problem.scores, plan.block_rows);
  // A few parts are always affordable: an optimiser keeps many more copies of the parameters.
  const Index parts = std::bit_floor(size_t(
      std::min({ceil_div(problem.rows, grain), std::max<Index>(plan.affordable_parts, 2), kMostParts})));
  std::vector<Buffer<double>> sums(parts);
  team.for_each(parts, [&](Index part, int) {
    sums[part] = Buffer<double>(plan.sums_size + (problem.outputs + 2) * kLanesOfSums, 0);
    double* own = sums[part].data();
    const Buffer<T> scores(problem.scores * kBlockRows, 0);
    Index unchecked = 0;
    for (Index b = blocks * part / parts; b < blocks * (part + 1) / parts; ++b) {
      const Index first = b * plan.block_rows, count = std::min(plan.block_rows, problem.rows - first);
      add_block(first, count, scores.data(), own,
                [&] { respond(problem, first, count, scores.data(), own + plan.sums_size); });
      if ((unchecked += count) >= grain) team.checkpoint(), unchecked = 0;
    }
  });
  team.for_ranges(problem.cols, grain_for(2 * parts * problem.outputs, 8), [&](Index begin, Index end, int) {
    for (Index c = begin; c < end; ++c)
      for (Index k = 0; k < problem.outputs; ++k) {
        double total = 0;
        for (const auto& part : sums) total += part[c * plan.column_step + k * plan.output_step];
        problem.out[c * problem.outputs + k] = total;
      }
  });
  const auto total = [&](Index k) {
    Vec<double> lanes{};
    for (const auto& part : sums) lanes += load(part.data() + plan.sums_size + k * kLanesOfSums);
    return sum_lanes(lanes);
  };
  for (Index k = 0; k < problem.outputs; ++k) problem.out[problem.cols * problem.outputs + k] = total(k);
  return {total(problem.outputs), total(problem.outputs + 1)};
}

}  // namespace uxl::logistic
