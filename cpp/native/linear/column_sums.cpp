// Each column's weight, its weighted sums of x - shift and of its square, and its extremes, in one pass
// that skips NaN. Sums are kept in double, a vector for each column, over panels of rows.
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

struct Sums {
  Vec<double> weight{}, missing{}, first{}, second{};
  Vec<double> lowest = splat(kInfinity<double>), highest = splat(-kInfinity<double>);
};

// Spare lanes repeat a row: they have no weight and do not count, and cannot change an extreme.
void add_panel(const double* panel, const double* weights, const double* counts, const double* shift,
               Index cols, Sums* columns) {
  for (Index c = 0; c < cols; ++c) {
    Sums sums = columns[c];
    UXL_UNROLL for (Index r = 0; r < kPanel<double>; r += kLanes<double>) {
      const Vec<double> x = load(panel + c * kPanel<double> + r), zero{};
      const Vec<double> w = x == x ? load(weights + r) : zero, offset = x == x ? x - shift[c] : zero;
      sums.missing += x == x ? zero : load(counts + r);
      sums.weight += w;
      sums.first += w * offset;
      sums.second += w * offset * offset;
      sums.lowest = min(sums.lowest, x);
      sums.highest = max(sums.highest, x);
    }
    columns[c] = sums;
  }
}

// The rows of `out` follow the members of Sums.
template <class S>
void column_sums(Strided<S> X_array, In<double> weights, In<double> shift, Out<double, 2> out, int threads) {
  constexpr Index kBand = 256;  // columns whose sums and panel stay in the cache
  const Matrix<S> X = matrix(X_array);
  require_shape(shift, "shift", X.cols);
  require_shape(out, "out", 6, X.cols);
  const double* w = optional_weights(weights, X.rows);
  Team team(threads);
  const Index grain = std::max(round_up(ceil_div(X.rows, 64), kPanel<double>),
                               grain_for(std::min(X.cols, kBand), kPanel<double>));
  const Index parts = ceil_div(X.rows, grain), bands = ceil_div(X.cols, kBand);
  std::vector<double> totals(parts * 6 * X.cols);
  team.for_each(parts * bands, [&](Index task, int) {
    const Index part = task / bands, left = task % bands * kBand, cols = std::min(kBand, X.cols - left);
    const Matrix<S> band{X.data + left * X.col_stride, X.rows, cols, X.row_stride, X.col_stride};
    std::vector<Sums> columns(cols);
    const Buffer<double> panel(cols * kPanel<double>);
    double row_weights[kPanel<double>], counts[kPanel<double>];
    for (Index first = part * grain; first < std::min(X.rows, (part + 1) * grain); first += kPanel<double>) {
      const Index count = std::min(kPanel<double>, X.rows - first);
      for (Index r = 0; r < kPanel<double>; ++r) row_weights[r] = counts[r] = r < count;
      if (w) std::copy_n(w + first, count, row_weights);
      pack_panel<double>(band, first, count, nullptr, panel.data());
      add_panel(panel.data(), row_weights, counts, shift.data() + left, cols, columns.data());
    }
    for (Index c = 0; c < cols; ++c) {
      const Sums& sums = columns[c];
      double lowest = sums.lowest[0], highest = sums.highest[0];
      for (int lane = 1; lane < kLanes<double>; ++lane)
        lowest = min(lowest, sums.lowest[lane]), highest = max(highest, sums.highest[lane]);
      const double values[] = {sum_lanes(sums.weight),
                               sum_lanes(sums.missing),
                               sum_lanes(sums.first),
                               sum_lanes(sums.second),
                               lowest,
                               highest};
      for (Index k = 0; k < 6; ++k) totals[(part * 6 + k) * X.cols + left + c] = values[k];
    }
  });
  for (Index k = 0; k < 6; ++k)
    for (Index c = 0; c < X.cols; ++c) {
      double total = k < 4 ? 0 : k == 4 ? kInfinity<double> : -kInfinity<double>;
      for (Index part = 0; part < parts; ++part) {
        const double value = totals[(part * 6 + k) * X.cols + c];
        total = k < 4 ? total + value : k == 4 ? min(total, value) : max(total, value);
      }
      out(k, c) = total;
    }
}

const Binding binding([](nb::module_& module) {
  define(module, "column_sums", column_sums<float>, column_sums<double>);
});

}  // namespace
}  // namespace uxl
