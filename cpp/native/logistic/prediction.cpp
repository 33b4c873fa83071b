// From each row's scores: its softmax, or for one score the sigmoid and its complement, and its best
// class. Rows go through panels, and results are row-major.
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

template <class T>
void best_classes(Strided<T> score_array, Out<int64_t> out, int threads) {
  const Matrix<T> scores = matrix(score_array);
  require(scores.cols > 0, "there must be a score");
  require_shape(out, "out", scores.rows);
  Team team(threads);
  Scratch<T> panels(team, scores.cols * kPanel<T>);
  team.for_ranges(scores.rows, grain_for(scores.cols, kPanel<T>), [&](Index begin, Index end, int slot) {
    T* panel = panels[slot];
    for (Index first = begin; first < end; first += kPanel<T>) {
      const Index count = std::min(kPanel<T>, end - first);
      pack_panel<T>(scores, first, count, nullptr, panel);
      Int<T> places[kPanel<T>];
      for (Index r = 0; r < count; r += kLanes<T>) {
        Vec<T> largest = load(panel + r);
        Vec<Int<T>> best{};
        for (Index k = 1; k < scores.cols; ++k) {
          const Vec<T> score = load(panel + k * kPanel<T> + r);
          best = score > largest ? splat(Int<T>(k)) : best;
          largest = max(largest, score);
        }
        store(places + r, best);
      }
      std::copy_n(places, count, out.data() + first);
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "class_probabilities", class_probabilities<float>, class_probabilities<double>);
  define(module, "best_classes", best_classes<float>, best_classes<double>);
});

}  // namespace
}  // namespace uxl
