// The steps of histogram boosting that take each row alone: its bins, its loss, and the loss's derivatives.
// Predictions and derivatives lie by output.
#include "boosting.cuh"

// A block turns 32 rows at a time. Each feature's thresholds rise, and are filled up with infinity.
KERNEL to_bins(Matrix X, const double* __restrict__ thresholds, Index missing_bin, Byte* bins) {
  const Index row = Index(blockIdx.x) * kWarp + lane();
  for (Index feature = warp(); row < X.rows && feature < X.cols; feature += blockDim.x / kWarp) {
    const double value = X(row, feature), *const own = thresholds + feature * kMostBins;
    int below = 0;
    UNROLL for (int step = kMostBins / 2; step; step /= 2) below += own[below + step - 1] < value ? step : 0;
    bins[feature * X.rows + row] = value == value ? below : missing_bin;
  }
}

// Puts the rows in a new `order`, and notes the features with a missing value among the training rows.
KERNEL take_rows(Table table, const Byte* bins, const Index* order, Byte* out, Feature* features) {
  const Index feature = thread_number() / table.rows, place = thread_number() % table.rows;
  if (feature >= table.width) return;
  const Byte bin = out[thread_number()] = bins[feature * table.rows + (order ? order[place] : place)];
  if (bin == table.missing_bin && place < table.training_rows && !features[feature].has_missing)
    features[feature].has_missing = 1;
}

// As in LOSSES of operations/histograms.py.
enum Loss { kSquaredError, kPoisson = 3, kGamma, kLog };

struct Targets {
  const double *y, *weights, *predictions;  // the weights may be null
  Index rows, training_rows, outputs, loss;
};

struct Softmax {
  double largest, total = 0;

  DEVICE Softmax(const double* scores, Index outputs, Index pitch) : largest(scores[0]) {
    for (Index k = 1; k < outputs; ++k) largest = greatest(largest, scores[k * pitch]);
    for (Index k = 0; k < outputs; ++k) total += exp(scores[k * pitch] - largest);
  }
};

// An exponential may differ from the host's in its last bit, which float32 nearly always hides. The rows
// where it might not are listed in `doubts`, after their number, for the host to derive.
KERNEL derive(Targets targets, Derivatives* out, int* doubts) {
  constexpr double kSlip = 0x1p-49, kLowestScore = -37;
  const Index row = thread_number();
  if (row >= targets.training_rows) return;
  const double y = targets.y[row], weight = targets.weights ? targets.weights[row] : 1,
               score = targets.predictions[row];
  bool is_sure = true;
  // A scale is the size of the terms whose last bits are in doubt.
  const auto rounded = [&](double value, double scale) {
    is_sure &= float(weight * (value - kSlip * scale)) == float(weight * (value + kSlip * scale));
    return float(weight * value);
  };
  if (targets.outputs > 1) {
    const Softmax softmax(targets.predictions + row, targets.outputs, targets.rows);
    for (Index k = 0; k < targets.outputs; ++k) {
      const double share = exp(targets.predictions[k * targets.rows + row] - softmax.largest) / softmax.total;
      const double scale = share * (1 + targets.outputs / 8.0);
      out[k * targets.training_rows + row] = {rounded(share - (y == k), scale),
                                              rounded(share * (1 - share), scale)};
    }
  } else if (targets.loss == kSquaredError) {
    out[row] = {float(weight * (score - y)), float(weight)};
  } else if (targets.loss == kGamma) {
    const double ratio = y * exp(-score);
    out[row] = {rounded(1 - ratio, score ? ratio : 0), rounded(ratio, ratio)};
  } else if (targets.loss == kPoisson || score <= kLowestScore) {
    const double mean = exp(score);
    out[row] = {rounded(mean - y, score ? mean : 0), rounded(mean, mean)};
  } else {
    const double odds = exp(-score), total = 1 + odds;
    const double gradient = (1 - y - y * odds) / total, hessian = odds / (total * total);
    out[row] = {rounded(gradient, fabs(gradient)), rounded(hessian, hessian)};
  }
  if (!is_sure) doubts[1 + atomicAdd(doubts, 1)] = int(row);
}

KERNEL read_rows(Targets targets, const int* doubts, double* out) {
  const Index place = thread_number() / targets.outputs, k = thread_number() % targets.outputs;
  if (place < doubts[0]) out[thread_number()] = targets.predictions[k * targets.rows + doubts[1 + place]];
}

KERNEL write_rows(Targets targets, const int* doubts, const Derivatives* settled, Derivatives* out) {
  const Index place = thread_number() / targets.outputs, k = thread_number() % targets.outputs;
  if (place < doubts[0]) out[k * targets.training_rows + doubts[1 + place]] = settled[thread_number()];
}

DEVICE double loss_of(const Targets& targets, Index row) {
  const double y = targets.y[row], score = targets.predictions[row];
  if (targets.outputs > 1) {
    const Softmax softmax(targets.predictions + row, targets.outputs, targets.rows);
    return log(softmax.total) + softmax.largest - targets.predictions[Index(y) * targets.rows + row];
  }
  if (targets.loss == kSquaredError) return 0.5 * (score - y) * (score - y);
  if (targets.loss == kPoisson) return exp(score) - y * score;
  if (targets.loss == kGamma) return score + y * exp(-score);
  return log1p(exp(-fabs(score))) + (greatest(score, 0.0) - y * score);
}

// Each block's weighted sum over the training rows, and over the others.
KERNEL add_losses(Targets targets, double* sums) {
  double training = 0, validation = 0;
  for (Index row = thread_number(); row < targets.rows; row += Index(gridDim.x) * blockDim.x) {
    const double loss = loss_of(targets, row) * (targets.weights ? targets.weights[row] : 1);
    training += row < targets.training_rows ? loss : 0, validation += row < targets.training_rows ? 0 : loss;
  }
  training = block_sums(training).total, validation = block_sums(validation).total;
  if (threadIdx.x == 0) sums[blockIdx.x] = training, sums[gridDim.x + blockIdx.x] = validation;
}
