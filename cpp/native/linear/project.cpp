// (X - origin) W' + bias in one read of X, which also shows whether X is finite.
// Rows go through panels; W and the result are row-major.
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Returns whether the result is finite. NaN or infinity in a row of X reaches all that row's results.
template <class T, class S>
bool project(Strided<S> X_array, In<T, 2> W, In<T> origin, In<T> bias, Out<T, 2> out, int threads) {
  constexpr Index kBand = 16 * kTileRows;
  const Matrix<S> X = matrix(X_array);
  const Index outputs = W.shape(0);
  require_shape(W, "W", outputs, X.cols);
  require_shape(origin, "origin", X.cols);
  require_shape(bias, "bias", outputs);
  require_shape(out, "out", X.rows, outputs);
  Team team(threads);
  Scratch<T> scratch(team, (X.cols + kBand) * kPanel<T>);
  std::atomic<bool> finite = true;
  team.for_ranges(X.rows, grain_for(X.cols * (1 + outputs / 16), kPanel<T>),
                  [&](Index begin, Index end, int slot) {
                    T *panel = scratch[slot], *products = panel + X.cols * kPanel<T>;
                    Vec<T> zeros{};
                    for (Index first = begin; first < end; first += kPanel<T>) {
                      const Index count = std::min(kPanel<T>, end - first);
                      pack_panel(X, first, count, origin.data(), panel);
                      for (Index left = 0; left < outputs; left += kBand) {
                        const Index width = std::min(kBand, outputs - left);
                        multiply_panel(W.data() + left * X.cols, width, X.cols, panel, X.cols, products);
                        for (Index k = 0; k < width * kPanel<T>; k += kLanes<T>) {
                          const Vec<T> value = load(products + k) + bias.data()[left + k / kPanel<T>];
                          zeros += value * 0;
                          store(products + k, value);
                        }
                        unpack_panel(products, count, width, out.data() + first * outputs + left, outputs);
                      }
                    }
                    if (sum_lanes(zeros) != 0) finite = false;
                  });
  return finite;
}

const Binding binding([](nb::module_& module) {
  define(module, "project", project<float, float>, project<double, float>, project<double, double>);
});

}  // namespace
}  // namespace uxl
