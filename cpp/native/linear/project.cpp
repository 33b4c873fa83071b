// (X - origin) W' + bias in one read of X, which also shows whether X is finite.
// Rows go through panels, unless they are long and meet few directions. W and the result are row-major.
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Dot products along rows, several rows abreast, with no transposing. Spare rows repeat the last.
template <class T, class S>
bool project_long_rows(const Matrix<S>& X, Index begin, Index end, const T* W, Index outputs, const T* origin,
                       const T* bias, T* out) {
  constexpr int kAbreast = 4;
  const Index whole = X.cols / kLanes<T> * kLanes<T>;
  T zero = 0;
  for (Index first = begin; first < end; first += kAbreast) {
    const S* rows[kAbreast];
    UXL_UNROLL for (int r = 0; r < kAbreast; ++r) rows[r] = X.row(std::min(first + r, end - 1));
    for (Index k = 0; k < outputs; ++k) {
      const T* direction = W + k * X.cols;
      Vec<T> sums[kAbreast] = {};
      for (Index c = 0; c < whole; c += kLanes<T>) {
        UXL_UNROLL for (int r = 0; r < kAbreast; ++r) {
          __builtin_prefetch(rows[r] + kAbreast * X.row_stride + c, 0, 2);
          sums[r] += (load_as<T>(rows[r] + c) - load(origin + c)) * load(direction + c);
        }
      }
      UXL_UNROLL for (int r = 0; r < kAbreast; ++r) {
        T total = sum_lanes(sums[r]);
        for (Index c = whole; c < X.cols; ++c) total += (rows[r][c] - origin[c]) * direction[c];
        total += bias[k];
        zero += total * 0;
        if (first + r < end) out[(first + r) * outputs + k] = total;
      }
    }
  }
  return zero == 0;
}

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
  if (X.col_stride == 1 && outputs <= 3 && X.cols >= 96 * outputs) {
    team.for_ranges(X.rows, grain_for(X.cols, 4), [&](Index begin, Index end, int) {
      if (!project_long_rows(X, begin, end, W.data(), outputs, origin.data(), bias.data(), out.data()))
        finite = false;
    });
    return finite;
  }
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
