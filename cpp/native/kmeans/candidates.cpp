// One step of k-means++ as scikit-learn rounds it: each row's squared distance to each candidate, capped by
// `closest`. The results have a row for each candidate, and a column for each row of X.
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// For float32: taken in double from the row less `origin` as float32 has it. `points` are relative to
// `origin`.
void candidate_squares(Strided<float> X_array, In<float> origin, In<double, 2> points, In<float> closest,
                       Out<float, 2> out, int threads) {
  constexpr Index kRows = kPanel<float>, kHalf = kPanel<double>;
  const Matrix<float> X = matrix(X_array);
  const Index count = points.shape(0), depth = X.cols;
  require_shape(points, "points", count, depth);
  require_shape(origin, "origin", depth);
  require_shape(closest, "closest", X.rows);
  require_shape(out, "out", count, X.rows);
  Team team(threads);
  Scratch<float> narrow(team, depth * kRows);
  Scratch<double> wide(team, (depth + count) * kHalf);
  team.for_ranges(X.rows, grain_for(depth + count, kRows), [&](Index begin, Index end, int slot) {
    float* packed = narrow[slot];
    double *panel = wide[slot], *squares = panel + depth * kHalf;
    for (Index first = begin; first < end; first += kHalf) {
      const Index half = (first - begin) % kRows, rows = std::min(kHalf, end - first);
      if (!half) pack_panel(X, first, std::min(kRows, end - first), origin.data(), packed);
      for (Index c = 0; c < depth; ++c) {
        UXL_UNROLL for (Index r = 0; r < kHalf; r += kLanes<double>)
            store(panel + c * kHalf + r, load_as<double>(packed + c * kRows + half + r));
      }
      squared_distances_panel(points.data(), count, depth, panel, depth, squares);
      const float* caps = closest.data() + first;
      for (Index p = 0; p < count; ++p) {
        float* capped = out.data() + p * X.rows + first;
        Index r = 0;
        for (; r + kLanes<double> <= rows; r += kLanes<double>)
          store_as(capped + r, min(load(squares + p * kHalf + r), load_as<double>(caps + r)));
        for (; r < rows; ++r) capped[r] = float(min<double>(squares[p * kHalf + r], caps[r]));
      }
    }
  });
}

// For float64: turns the products of candidates and rows into the distances, in place.
void squares_from_products(In<double> point_norms, In<double> norms, In<double> closest,
                           Out<double, 2> products, int threads) {
  const Index count = products.shape(0), rows = products.shape(1);
  require_shape(point_norms, "the candidates' norms", count);
  require_shape(norms, "norms", rows);
  require_shape(closest, "closest", rows);
  const double *own = norms.data(), *caps = closest.data();
  Team team(threads);
  team.for_ranges(rows, 1 << 16, [&](Index begin, Index end, int) {
    for (Index p = 0; p < count; ++p) {
      double *values = products.data() + p * rows, norm = point_norms(p);
      Index i = begin;
      for (; i + kLanes<double> <= end; i += kLanes<double>) {
        const Vec<double> square = (norm - 2 * load(values + i)) + load(own + i);
        store(values + i, min(max(square, Vec<double>{}), load(caps + i)));
      }
      for (; i < end; ++i) values[i] = min(max((norm - 2 * values[i]) + own[i], 0.0), caps[i]);
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "candidate_squares", candidate_squares);
  define(module, "squares_from_products", squares_from_products);
});

}  // namespace
}  // namespace uxl
