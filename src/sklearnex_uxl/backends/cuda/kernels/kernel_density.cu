// The logarithm of each query's sum of kernel values over one part of the rows, for the macro SHAPE.
// A kernel that never ends is summed relative to its largest value so far, so that a far query does not
// underflow.
#include "panels.cuh"

enum Shape { gaussian, exponential, tophat, epanechnikov, linear, cosine };
constexpr Shape kShape = SHAPE;
constexpr bool kIsEndless = kShape == gaussian || kShape == exponential;
// Values below exp(-kNegligible) of the largest add less than a rounding error, however many there are.
constexpr double kNegligible = 58, kLargest = 1.7e308, kHalfPi = 1.5707963267948966;

DEVICE double exponent(double sum, double inverse) {
  if constexpr (kShape == exponential) return root(sum) * inverse;
  return (kNorm == kFusedSquares ? sum : sum * sum) * (inverse * inverse / 2);
}

DEVICE double value_within(double distance, double bandwidth, double inverse) {
  const double rest = (bandwidth - distance) * inverse;
  return kShape == tophat         ? 1
         : kShape == epanechnikov ? rest * (2 - rest)
         : kShape == linear       ? rest
                                  : sin(rest * kHalfPi);
}

// `weights` fill whole panels, and are logarithms if the kernel is endless. `out` has a row for each part.
TILE_KERNEL log_sums(Tasks tasks, Panels queries, Panels X, Index parts, const double* weights,
                     double bandwidth, double* out) {
  if (tasks.own() >= tasks.last) return;
  const Index own = tasks.own() % queries.count(), part = tasks.own() / queries.count();
  const double inverse = 1 / bandwidth,
               furthest = kNorm == kSquares ? bandwidth * bandwidth * 1.000001 : bandwidth;
  double totals[kOwn] = {}, shifts[kOwn];
  UNROLL for (int i = 0; i < kOwn; ++i) shifts[i] = kIsEndless ? kLargest : 0;
  for (Index panel = part * X.count() / parts; panel < (part + 1) * X.count() / parts; ++panel) {
    const Tile tile(queries, own, X, panel);
    UNROLL for (int j = 0; j < kOthers; ++j) {
      const double weight = weights[other_row(panel, j)];
      UNROLL for (int i = 0; i < kOwn; ++i) {
        if constexpr (kIsEndless) {
          const double x = exponent(tile.sums[i][j], inverse) - weight, lead = shifts[i] - x;
          if (!(lead > -kNegligible)) continue;
          const double ratio = exp(-fabs(lead));
          totals[i] = lead > 0 ? fma(totals[i], ratio, 1.0) : totals[i] + ratio;
          shifts[i] = lead > 0 ? x : shifts[i];
        } else if (tile.sums[i][j] < furthest && root(tile.sums[i][j]) < bandwidth) {
          totals[i] += weight * value_within(root(tile.sums[i][j]), bandwidth, inverse);
        }
      }
    }
  }
  UNROLL for (int i = 0; i < kOwn; ++i) {
    const double shift = warp_least<kSharers>(shifts[i]);
    const double total = warp_sum<kSharers>(totals[i] * exp(shift - shifts[i]));
    if (is_first_sharer() && own_row(own, i) < queries.rows)
      out[part * queries.rows + own_row(own, i)] = log(total) - shift;
  }
}
