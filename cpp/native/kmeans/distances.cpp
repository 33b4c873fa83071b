// Euclidean distances from rows to a few points, by a centred product in double over panels of rows.
// Where the product has cancelled, the distance is taken again from differences.
#include "kmeans/ranking.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Returns whether every row's norm is finite. `points` are relative to `origin`.
template <class S>
bool distances(Strided<S> X_array, In<double, 2> points, In<double> origin, Out<S, 2> out, int threads) {
  constexpr Index kBand = 16 * kTileRows, kRows = kPanel<double>, kShallow = 12;
  constexpr double kCancelled = 1e-4;
  const Matrix<S> X = matrix(X_array);
  const Index count = points.shape(0), depth = X.cols;
  require_shape(points, "points", count, depth);
  require_shape(origin, "origin", depth);
  require_shape(out, "out", X.rows, count);
  Team team(threads);
  std::vector<double> point_norms(count);
  for (Index p = 0; p < count; ++p) point_norms[p] = squared_norm(points.data() + p * depth, depth);
  Scratch<double> scratch(team, (depth + kBand + 1) * kRows);
  std::atomic<bool> finite = true;
  team.for_ranges(
      X.rows, grain_for(depth + count * (2 + depth / 16), kRows), [&](Index begin, Index end, int slot) {
        double *panel = scratch[slot], *norms = panel + depth * kRows, *squares = norms + kRows;
        for (Index first = begin; first < end; first += kRows) {
          const Index rows = std::min(kRows, end - first);
          pack_panel(X, first, rows, origin.data(), panel);
          squared_norms_panel(panel, depth, norms);
          if (!std::all_of(norms, norms + rows, [](double norm) { return norm < kInfinity<double>; }))
            finite = false;
          for (Index left = 0; left < count; left += kBand) {
            const Index width = std::min(kBand, count - left);
            const double* band = points.data() + left * depth;
            if (depth <= kShallow) {
              squared_distances_panel(band, width, depth, panel, depth, squares);
            } else {
              multiply_panel(band, width, depth, panel, depth, squares);
              for (Index p = 0; p < width; ++p) {
                unsigned cancelled = 0;
                for (Index r = 0; r < kRows; r += kLanes<double>) {
                  const Vec<double> scale = load(norms + r) + point_norms[left + p];
                  const Vec<double> square = scale - 2 * load(squares + p * kRows + r);
                  cancelled |= lanes_at_least(kCancelled * scale, square);
                  store(squares + p * kRows + r, square);
                }
                if (cancelled)
                  squared_distances_panel(band + p * depth, 1, depth, panel, depth, squares + p * kRows);
              }
            }
            for (Index k = 0; k < width * kRows; ++k) squares[k] = std::sqrt(squares[k]);
            unpack_panel(squares, rows, width, out.data() + first * count + left, count);
          }
        }
      });
  return finite;
}

const Binding binding([](nb::module_& module) {
  define(module, "distances", distances<float>, distances<double>);
});

}  // namespace
}  // namespace uxl
