// A leaf takes two passes: one turns its gaps into the kernel's arguments, and one adds up the values.
// A row without weight, like a spare lane, is put infinitely far away.
#include "neighbours/window.hpp"

#include <numbers>

#include "runtime/elementary.hpp"

namespace uxl {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;

// 2 asin(chord / 2), by its series where all the lanes are short.
UXL_INLINE V arcs(V chord) {
  constexpr int kTerms = 9;
  if (lanes_at_least(chord, splat(0.25))) {
    for (int lane = 0; lane < kWidth; ++lane) chord[lane] = 2 * std::asin(min(chord[lane] / 2, 1.0));
    return chord;
  }
  const V square = chord * chord / 4;
  V series = splat(1.0);
  UXL_UNROLL for (int k = kTerms; k >= 1; --k) series =
      1 + series * square * ((2. * k - 1) * (2 * k - 1) / (2 * k * (2 * k + 1)));
  return chord * series;
}

// For x from 0 to pi / 2.
UXL_INLINE V sine(V x) {
  V series = splat(1.0);
  UXL_UNROLL for (int k = 11; k >= 1; --k) series = 1 - series * (x * x) * (1. / (2 * k * (2 * k + 1)));
  return x * series;
}

// Minus the logarithm of a kernel that never ends, and the distance for one that does.
UXL_INLINE V argument(const Window& window, V gap) {
  const double inverse = 1 / window.bandwidth;
  if (window.shape == Window::kGaussian && window.form == Window::kSquare)
    return gap * (inverse * inverse / 2);
  if (window.form != Window::kDistance) gap = sqrt_lanes(gap);
  if (window.form == Window::kSquaredChord) gap = arcs(gap);
  if (window.shape == Window::kGaussian) return gap * gap * (inverse * inverse / 2);
  return window.shape == Window::kExponential ? gap * inverse : gap;
}

UXL_INLINE V value(const Window& window, V x, double shift) {
  if (window.shape <= Window::kExponential) return exp_lanes(shift - x);
  const V rest = max(V{}, (window.bandwidth - x) * (1 / window.bandwidth));
  if (window.shape == Window::kTophat) return x < window.bandwidth ? splat(1.0) : V{};
  if (window.shape == Window::kEpanechnikov) return rest * (2 - rest);
  return window.shape == Window::kLinear ? rest : sine(rest * (std::numbers::pi / 2));
}

}  // namespace

std::pair<double, double> WindowSum::at(double near, double far) const {
  V ends = splat(near);
  ends[1] = far;
  ends = value(window_, argument(window_, ends), shift_);
  return {double(ends[0]), double(ends[1])};
}

void WindowSum::add(double* gaps, const double* weights, Index count) {
  const Window window = window_;
  V least = splat(kInfinity<double>), places, total{};
  for (int lane = 0; lane < kWidth; ++lane) places[lane] = lane;
  for (Index i = 0; i < count; i += kWidth, places += kWidth) {
    V x = places < double(count) ? argument(window, load(gaps + i)) : splat(kInfinity<double>);
    if (weights) x = load(weights + i) > 0 ? x : splat(kInfinity<double>);
    store(gaps + i, x), least = min(least, x);
  }
  double nearest = least[0];
  for (int lane = 1; lane < kWidth; ++lane) nearest = min<double>(nearest, least[lane]);
  if (nearest == kInfinity<double>) return;
  if (window.shape <= Window::kExponential && (!sum || nearest < shift_))
    sum = sum ? sum * std::exp(nearest - shift_) : 0, shift_ = nearest;
  const double shift = shift_;
  for (Index i = 0; i < count; i += kWidth)
    total += value(window, load(gaps + i), shift) * (weights ? load(weights + i) : splat(1.0));
  sum += sum_lanes(total);
}

}  // namespace uxl
