// Each row's softmax, or for one score its sigmoid and the complement. Rows go through panels, and the
// result is row-major.
#include "runtime/elementary.hpp"
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Reaches the subnormal numbers and the very largest, so a probability is zero only where libm's is.
template <class V>
UXL_INLINE V exp_whole_range(V x) {
  constexpr Element<V> kFar = sizeof(Element<V>) == 8 ? 700 : 80;
  const auto far = max(x, -x) > kFar;
  const V root = exp_lanes(far ? x / 2 : x);
  return root * (far ? root : V{} + 1);
}

template <class T>
void normalise(T* column, Index outputs) {
  if (outputs == 1) {
    const Vec<T> positive = 1 / (1 + exp_whole_range(-load(column)));
    store(column, 1 - positive);
    return store(column + kPanel<T>, positive);
  }
  T* const end = column + outputs * kPanel<T>;
  Vec<T> largest = load(column), total{};
  for (T* at = column; at < end; at += kPanel<T>) largest = max(largest, load(at));
  for (T* at = column; at < end; at += kPanel<T>) {
    store(at, exp_whole_range(load(at) - largest));
    total += load(at);
  }
  for (T* at = column; at < end; at += kPanel<T>) store(at, load(at) / total);
}

template <class T>
void class_probabilities(Strided<T> score_array, Out<T, 2> out, int threads) {
  const Matrix<T> scores = matrix(score_array);
  const Index classes = std::max<Index>(2, scores.cols);
  require(scores.cols > 0, "there must be a score");
  require_shape(out, "out", scores.rows, classes);
  Team team(threads);
  Scratch<T> panels(team, classes * kPanel<T>);
  team.for_ranges(scores.rows, grain_for(8 * classes, kPanel<T>), [&](Index begin, Index end, int slot) {
    T* panel = panels[slot];
    for (Index first = begin; first < end; first += kPanel<T>) {
      const Index count = std::min(kPanel<T>, end - first);
      pack_panel<T>(scores, first, count, nullptr, panel);
      for (Index r = 0; r < count; r += kLanes<T>) normalise(panel + r, scores.cols);
      unpack_panel(panel, count, classes, out.data() + first * classes, classes);
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "class_probabilities", class_probabilities<float>, class_probabilities<double>);
});

}  // namespace
}  // namespace uxl
