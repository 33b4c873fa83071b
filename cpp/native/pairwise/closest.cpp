// For each row of X, the row of Y with the least of `sign` times their sum, and the first among equals.
// A block's winners are found in registers, and then merged into the result under a lock for its panel.
#include <mutex>

#include "pairwise/pairs.hpp"

namespace uxl {
namespace {

// `seconds` gets the least value among the other rows. Returns false if the input is not finite.
template <class T, class S>
bool closest_rows(Strided<S> X, Strided<S> Y, In<T> X_means, In<T> Y_means, In<T> origin, int base,
                  double least_norm, int sign, Out<int64_t> indices, Out<T> values, Out<T> seconds,
                  int threads) {
  const Pairs<T, S> pairs = checked_pairs(X, Y, X_means, Y_means, origin, base, least_norm);
  require_shape(indices, "indices", X.shape(0));
  require_shape(values, "values", X.shape(0));
  require_shape(seconds, "seconds", X.shape(0));
  Team team(threads);
  std::fill_n(seconds.data(), seconds.size(), kInfinity<T>);
  std::fill_n(indices.data(), indices.size(), -1);
  std::fill_n(values.data(), values.size(), kInfinity<T>);
  struct alignas(64) Lock : std::mutex {};
  std::vector<Lock> locks(1021);
  return pairs.visit(team, [&](const Block<T>& block) {
    Vec<T> least[kPanelVectors], next[kPanelVectors];
    Vec<Int<T>> place[kPanelVectors] = {};
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) least[v] = next[v] = splat(kInfinity<T>);
    for (Index k = 0; k < block.width; ++k) {
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Vec<T> value = load(block.values + k * kPanel<T> + v * kLanes<T>) * T(sign);
        place[v] = value < least[v] ? splat(Int<T>(k)) : place[v];
        next[v] = min(next[v], max(least[v], value));
        least[v] = min(least[v], value);
      }
    }
    Int<T> places[kPanel<T>];
    T nexts[kPanel<T>];
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      store(block.values + v * kLanes<T>, least[v]), store(places + v * kLanes<T>, place[v]);
      store(nexts + v * kLanes<T>, next[v]);
    }
    const std::lock_guard guard(locks[block.first / kPanel<T> % locks.size()]);
    T *const best = values.data() + block.first, *const second = seconds.data() + block.first;
    int64_t* const index = indices.data() + block.first;
    for (Index lane = 0; lane < block.count; ++lane) {
      const T value = block.values[lane];
      second[lane] = std::min({second[lane], nexts[lane], std::max(best[lane], value)});
      if (value > best[lane]) continue;
      const int64_t row = block.left + places[lane];
      if (value < best[lane] || row < index[lane]) best[lane] = value, index[lane] = row;
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "closest_rows", closest_rows<float, float>, closest_rows<double, float>,
         closest_rows<double, double>);
});

}  // namespace
}  // namespace uxl
