// Each row's gradient and hessian, to the last bit of scikit-learn's, since a tree's ties hang on them.
// So an exponential is the C library's, unless another is sure to round to the same float32.
#include <cmath>

#include "histograms/loss.hpp"
#include "runtime/elementary.hpp"

namespace uxl::histograms {
namespace {

constexpr Index kBlockRows = 256;
// Below this score the logistic function is its own exponential, in double precision.
constexpr double kLowestScore = -37;

struct Block {
  const double *y, *predictions, *weights;
  float *gradients, *hessians;
  Index count, pitch, outputs;

  // `derive` gives a row's gradient and hessian.
  template <class Derive>
  void write(Index output, Derive derive) const {
    float* __restrict g = gradients + output * pitch, * __restrict h = hessians + output * pitch;
    const double* __restrict w = weights;
    for (Index i = 0, end = count; i < end; ++i) {
      const auto [gradient, hessian] = derive(i);
      g[i] = w[i] * gradient, h[i] = w[i] * hessian;
    }
  }
};

// `room` has a block's row for each output, and two more.
void derive_classes(const Block& block, double* room) {
  const auto [count, pitch, outputs] = std::tuple(block.count, block.pitch, block.outputs);
  double* __restrict largest = room + outputs * kBlockRows, * __restrict totals = largest + kBlockRows;
  std::copy_n(block.predictions, count, largest), std::fill_n(totals, count, 0);
  for (Index k = 1; k < outputs; ++k)
    for (Index i = 0; i < count; ++i) largest[i] = std::max(largest[i], block.predictions[k * pitch + i]);
  for (Index k = 0; k < outputs; ++k)
    for (Index i = 0; i < count; ++i)
      totals[i] += room[k * kBlockRows + i] = std::exp(block.predictions[k * pitch + i] - largest[i]);
  for (Index k = 0; k < outputs; ++k) {
    block.write(k, [=, y = block.y, label = double(k)](Index i) {
      const double share = room[k * kBlockRows + i] / totals[i];
      return std::pair(share - (y[i] == label ? 1.0 : 0.0), share * (1 - share));
    });
  }
}

template <class T>
UXL_INLINE std::pair<T, T> binary_derivatives(T y, T odds, T weight) {
  const T total = 1 + odds;
  return {weight * ((1 - y - y * odds) / total), weight * (odds / (total * total))};
}

// The vector exponential is off by a few units in the last place, which float32 nearly always hides. Where it
// might not, the row is done again.
void derive_binary(const Block& block) {
  using V = Vec<double>;
  using Single = VectorOf<float, kLanes<double>>::type;
  const auto exactly = [&](Index i) {
    const double y = block.y[i], score = block.predictions[i], weight = block.weights[i];
    std::tie(block.gradients[i], block.hessians[i]) =
        score > kLowestScore ? binary_derivatives(y, std::exp(-score), weight)
                             : std::pair(weight * (std::exp(score) - y), weight * std::exp(score));
  };
  const auto rounded = [](V value) {
    return __builtin_convertvector(__builtin_convertvector(value, Single), V);
  };
  const auto doubt = [&](V value) {
    return abs_lanes(rounded(value * (1 + 0x1p-46)) - rounded(value * (1 - 0x1p-46)));
  };
  Index i = 0;
  for (; i + kLanes<double> <= block.count; i += kLanes<double>) {
    const V y = load(block.y + i), score = load(block.predictions + i);
    const auto [gradient, hessian] = binary_derivatives(y, exp_lanes(-score), load(block.weights + i));
    store_as(block.gradients + i, gradient), store_as(block.hessians + i, hessian);
    const unsigned sure = lanes_at_least(V{}, doubt(gradient) + doubt(hessian) + abs_lanes(y * (1 - y))) &
                          lanes_at_least(splat(-kLowestScore - 1), abs_lanes(score));
    for_each_bit(sure ^ ((1u << kLanes<double>)-1), [&](int lane) { exactly(i + lane); });
  }
  for (; i < block.count; ++i) exactly(i);
}

void derive(Loss loss, double quantile, const Block& block, double* powers) {
  const double *y = block.y, *score = block.predictions;
  const auto exponentiate = [&](double sign) {
    for (Index i = 0; i < block.count; ++i) powers[i] = std::exp(sign * score[i]);
  };
  switch (loss) {
    case Loss::kSquaredError:
      return block.write(0, [=](Index i) { return std::pair(score[i] - y[i], 1.0); });
    case Loss::kAbsoluteError:
    case Loss::kQuantile: {
      const bool is_absolute = loss == Loss::kAbsoluteError;
      const double over = is_absolute ? 1 : 1 - quantile, under = is_absolute ? -1 : -quantile;
      return block.write(0, [=](Index i) { return std::pair(score[i] > y[i] ? over : under, 1.0); });
    }
    case Loss::kPoisson:
      exponentiate(1);
      return block.write(0, [=](Index i) { return std::pair(powers[i] - y[i], powers[i]); });
    case Loss::kGamma:
      exponentiate(-1);
      return block.write(0, [=](Index i) { return std::pair(1 - y[i] * powers[i], y[i] * powers[i]); });
    case Loss::kLog:
      return block.outputs > 1 ? derive_classes(block, powers) : derive_binary(block);
  }
}

// Empty `hessians` are not wanted.
void loss_derivatives(int number, double quantile, In<double> y, In<double, 2> predictions,
                      In<double> weights, Out<float, 2> gradients, Out<float, 2> hessians, int threads) {
  const Loss loss = checked_loss(number, y, predictions);
  const Index rows = y.size(), outputs = predictions.shape(0);
  const double* factors = optional_weights(weights, rows);
  const bool wants_hessians = hessians.size() > 0 || outputs > 1;
  require_shape(gradients, "gradients", outputs, rows);
  if (wants_hessians) require_shape(hessians, "hessians", outputs, rows);
  const std::vector<double> ones(kBlockRows, 1);
  Team team(threads);
  Scratch<double> room(team, (outputs + 2) * kBlockRows);
  const Index cost = loss >= Loss::kPoisson ? (outputs == 1 && loss == Loss::kLog ? 32 : 128 * outputs) : 0;
  team.for_ranges(rows, grain_for(cost, kBlockRows), [&](Index begin, Index end, int slot) {
    float dropped[kBlockRows];
    for (Index top = begin; top < end; top += kBlockRows) {
      const Block block{y.data() + top,
                        predictions.data() + top,
                        factors ? factors + top : ones.data(),
                        gradients.data() + top,
                        wants_hessians ? hessians.data() + top : dropped,
                        std::min(kBlockRows, end - top),
                        rows,
                        outputs};
      derive(loss, quantile, block, room[slot]);
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "loss_derivatives", loss_derivatives); });

}  // namespace
}  // namespace uxl::histograms
