// One update of a non-negative factor W, in place: a sweep of coordinate descent (Cichocki and Phan, 2009),
// or a multiplicative step (Lee and Seung, 2001). Rows are independent, so each lane of a panel follows one.
#include <numeric>

#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Calls update(w, numerators, spare, rows) with three panels, and returns the sum of its results.
template <class T, class Update>
double for_each_panel(const Out<T, 2>& W_array, const In<T, 2>& numerator_array, int threads, Update update) {
  const Index rows = W_array.shape(0), count = W_array.shape(1), size = count * kPanel<T>;
  require(count >= 1, "there must be components");
  require_shape(numerator_array, "numerators", rows, count);
  const Matrix<T> W{W_array.data(), rows, count, count, 1},
      numerators{numerator_array.data(), rows, count, count, 1};
  Team team(threads);
  const Index grain = grain_for(count * (count + 8), kPanel<T>);
  std::vector<double> parts(ceil_div(rows, grain));
  Scratch<T> scratch(team, 3 * size);
  team.for_ranges(rows, grain, [&](Index begin, Index end, int slot) {
    T* const w = scratch[slot];
    double total = 0;
    for (Index first = begin; first < end; first += kPanel<T>) {
      const Index own = std::min(kPanel<T>, end - first);
      pack_panel<T>(W, first, own, nullptr, w), pack_panel<T>(numerators, first, own, nullptr, w + size);
      total += update(w, w + size, w + 2 * size, own);
      unpack_panel(w, own, count, W_array.data() + first * count, count);
    }
    parts[begin / grain] = total;
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

// The gradient is W gram - numerators + l1. Returns the sum of the sizes of the projected gradients.
template <class T>
double sweep_factor(Out<T, 2> W, In<T, 2> numerators, In<T, 2> gram, double l1, In<int64_t> order,
                    int threads) {
  constexpr int kChains = 8 / kPanelVectors;
  const Index count = W.shape(1);
  require_shape(gram, "gram", count, count), require_shape(order, "order", count);
  require(all_below(order.data(), count, count), "a component is out of range");
  return for_each_panel(W, numerators, threads, [&](T* w, const T* pulls, T* violations, Index rows) {
    std::fill_n(violations, kPanel<T>, 0);
    for (Index turn = 0; turn < count; ++turn) {
      const Index t = order.data()[turn];
      const T* const factors = gram.data() + t * count;
      Vec<T> sums[kChains][kPanelVectors] = {};
      const auto add = [&](int chain, Index r) {
        UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[chain][v] +=
            factors[r] * load(w + r * kPanel<T> + v * kLanes<T>);
      };
      Index r = 0;
      for (; r + kChains <= count; r += kChains)
        UXL_UNROLL for (int chain = 0; chain < kChains; ++chain) add(chain, r + chain);
      for (; r < count; ++r) add(0, r);
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Index at = t * kPanel<T> + v * kLanes<T>;
        Vec<T> slope = T(l1) - load(pulls + at);
        UXL_UNROLL for (int chain = 0; chain < kChains; ++chain) slope += sums[chain][v];
        const Vec<T> before = load(w + at), zero{};
        store(violations + v * kLanes<T>,
              load(violations + v * kLanes<T>) + abs_lanes(before == 0 ? min(slope, zero) : slope));
        if (factors[t] != 0) store(w + at, max(before - slope / factors[t], zero));
      }
    }
    return std::accumulate(violations, violations + rows, 0.0);
  });
}

// W *= numerators / (W gram + offsets + l2 W), where `floor` stands in for a zero. `gram` may have no rows.
template <class T>
void scale_factor(Out<T, 2> W, In<T, 2> numerators, In<T, 2> gram, In<T> offsets, double l2, double floor,
                  int threads) {
  const Index count = W.shape(1);
  const bool has_gram = gram.shape(0) > 0;
  require_shape(gram, "gram", has_gram ? count : 0, count), require_shape(offsets, "offsets", count);
  for_each_panel(W, numerators, threads, [&](T* w, const T* pulls, T* products, Index) {
    if (has_gram) multiply_panel(gram.data(), count, count, w, count, products);
    for (Index at = 0; at < count * kPanel<T>; at += kLanes<T>) {
      const Vec<T> below =
          (has_gram ? load(products + at) : Vec<T>{}) + offsets.data()[at / kPanel<T>] + T(l2) * load(w + at);
      store(w + at, load(w + at) * (load(pulls + at) / (below == 0 ? splat(T(floor)) : below)));
    }
    return 0.0;
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "sweep_factor", sweep_factor<float>, sweep_factor<double>);
  define(module, "scale_factor", scale_factor<float>, scale_factor<double>);
});

}  // namespace
}  // namespace uxl
