// Finds each value's bin by a binary search without branches, eight searches at a time.
// X has any strides, and the bins lie by column.
#include "histograms/table.hpp"
#include "runtime/module.hpp"

namespace uxl::histograms {
namespace {

constexpr Index kTileRows = 256, kSearches = 8;

// A feature's thresholds rise, and its row of them is filled up with infinity.
void to_bins(Strided<double> X_array, In<double, 2> thresholds, Index missing_bin, Out<uint8_t, 2> out,
             int threads) {
  const Matrix<double> X = matrix(X_array);
  require_shape(thresholds, "thresholds", X.cols, kMostBins), require_shape(out, "out", X.cols, X.rows);
  require(missing_bin >= 0 && missing_bin < kMostBins, "missing_bin is out of range");
  std::vector<Index> first_steps(X.cols);
  for (Index j = 0; j < X.cols; ++j) {
    const double *own = &thresholds(j, 0), *end = own + kMostBins;
    require(std::adjacent_find(own, end, [](double a, double b) { return !(a <= b); }) == end &&
                end[-1] == kInfinity<double>,
            "the thresholds do not rise to infinity");
    first_steps[j] = std::bit_floor(size_t(std::find(own, end, kInfinity<double>) - own));
  }
  Team team(threads);
  team.for_ranges(X.rows, grain_for(16 * X.cols, kTileRows), [&](Index begin, Index end, int) {
    for (Index top = begin; top < end; top += kTileRows) {
      for (Index j = 0; j < X.cols; ++j) {
        const double* own = &thresholds(j, 0);
        for (Index i = top; i < std::min(top + kTileRows, end); i += kSearches) {
          double values[kSearches];
          Index below[kSearches] = {};
          UXL_UNROLL for (Index k = 0; k < kSearches; ++k) values[k] = X(std::min(i + k, end - 1), j);
          for (Index step = first_steps[j]; step; step /= 2)
            UXL_UNROLL for (Index k = 0; k < kSearches; ++k) below[k] +=
                step & -Index(own[below[k] + step - 1] < values[k]);
          uint8_t* to = &out(j, 0);
          UXL_UNROLL for (Index k = 0; k < kSearches; ++k) to[std::min(i + k, end - 1)] =
              std::isnan(values[k]) ? missing_bin : below[k];
        }
      }
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "to_bins", to_bins); });

}  // namespace
}  // namespace uxl::histograms
