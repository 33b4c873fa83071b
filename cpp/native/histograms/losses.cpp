// Each row's loss, which early stopping watches. A block of rows is copied, so that whole vectors can be
// read. Those that need no exponential are scikit-learn's to the last bit.
#include "histograms/loss.hpp"
#include "logistic/link.hpp"

namespace uxl::histograms {
namespace {

using logistic::kBlockRows;
using V = Vec<double>;

UXL_INLINE V loss_lanes(Loss loss, double quantile, V y, double* scores, Index outputs) {
  const V score = load(scores), error = score - y;
  switch (loss) {
    case Loss::kSquaredError:
      return 0.5 * error * error;
    case Loss::kAbsoluteError:
      return abs_lanes(error);
    case Loss::kQuantile:
      return y >= score ? quantile * (y - score) : (1 - quantile) * error;
    case Loss::kPoisson:
      return exp_lanes(score) - y * score;
    case Loss::kGamma:
      return score + y * exp_lanes(-score);
    default:
      return logistic::differentiate(scores, outputs, y, splat(1.0));
  }
}

void row_losses(int number, double quantile, In<double> y, In<double, 2> predictions, Out<double> out,
                int threads) {
  const Loss loss = checked_loss(number, y, predictions);
  const Index rows = y.size(), outputs = predictions.shape(0);
  require_shape(out, "out", rows);
  Team team(threads);
  Scratch<double> room(team, (outputs + 1) * kBlockRows);
  const Index cost = loss >= Loss::kPoisson ? 32 * outputs : 0;
  team.for_ranges(rows, grain_for(cost, kBlockRows), [&](Index begin, Index end, int slot) {
    double *const own = room[slot], *const scores = own + kBlockRows;
    for (Index top = begin; top < end; top += kBlockRows) {
      const Index count = std::min(kBlockRows, end - top);
      if (count < kBlockRows) std::fill_n(own, (outputs + 1) * kBlockRows, 0);
      std::copy_n(y.data() + top, count, own);
      for (Index k = 0; k < outputs; ++k) std::copy_n(&predictions(k, top), count, scores + k * kBlockRows);
      for (Index i = 0; i < count; i += kLanes<double>)
        store(own + i, loss_lanes(loss, quantile, load(own + i), scores + i, outputs));
      std::copy_n(own, count, out.data() + top);
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "row_losses", row_losses); });

}  // namespace
}  // namespace uxl::histograms
