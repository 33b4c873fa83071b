// Bisects each row's Gaussian precision until its neighbours' shares have the wanted perplexity.
// Squared distances and shares are row-major, with a column for each neighbour.
#include "runtime/elementary.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr int kWidth = kLanes<double>;

// `squares` and `weights` hold `padded` values, of which the spare ones are huge. Returns the weights' sum.
double calibrate(const double* squares, Index padded, double entropy, double* weights) {
  constexpr int kMostSteps = 100;
  constexpr double kTolerance = 1e-5f, kForZero = 1e-8f;
  // Past this exponent the weights near underflow, which the vector function does not resolve.
  constexpr double kFaint = 650;
  const double nearest = *std::min_element(squares, squares + padded);
  double precision = 1, low = 0, high = kInfinity<double>, total = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    Vec<double> sums{}, moments{};
    for (Index k = 0; k < padded; k += kWidth) {
      Vec<double> weight = load(squares + k) * -precision;
      if (nearest * precision < kFaint) {
        weight = exp_lanes(weight);
      } else {
        for (int lane = 0; lane < kWidth; ++lane)
          weight[lane] = weight[lane] < -750 ? 0 : std::exp(weight[lane]);
      }
      store(weights + k, weight);
      sums += weight;
    }
    total = sum_lanes(sums);
    if (total == 0) total = kForZero;
    for (Index k = 0; k < padded; k += kWidth) moments += load(weights + k) / total * load(squares + k);
    const double excess = std::log(total) + precision * sum_lanes(moments) - entropy;
    if (std::abs(excess) <= kTolerance) break;
    (excess > 0 ? low : high) = precision;
    precision = std::min(2 * precision, (low + high) / 2);
  }
  return total;
}

void neighbour_shares(In<float, 2> squares, double perplexity, Out<double, 2> out, int threads) {
  const Index rows = squares.shape(0), count = squares.shape(1), padded = round_up(count, kWidth);
  require(count > 0 && perplexity > 0, "there must be a neighbour, and a positive perplexity");
  require_shape(out, "out", rows, count);
  Team team(threads);
  Scratch<double> scratch(team, 2 * padded);
  team.for_ranges(rows, grain_for(64 * count, 1), [&](Index begin, Index end, int slot) {
    double *own = scratch[slot], *weights = own + padded;
    std::fill(own + count, own + padded, 1e200);
    for (Index i = begin; i < end; ++i) {
      std::copy_n(squares.data() + i * count, count, own);
      const double total = calibrate(own, padded, std::log(double(float(perplexity))), weights);
      for (Index k = 0; k < count; ++k) out(i, k) = weights[k] / total;
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "neighbour_shares", neighbour_shares); });

}  // namespace
}  // namespace uxl
