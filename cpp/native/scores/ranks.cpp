// How many values in a row of a row-major matrix are below, and how many equal to, some of that row's own.
// Only the values up to the largest of those are looked at twice.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// A value counts as equal if it differs by no more than the share `margin`.
template <class T>
void count_ranks(In<T, 2> values, In<int64_t, 2> places, double margin, Out<int64_t, 2> below,
                 Out<int64_t, 2> equal, int threads) {
  constexpr Index kWidth = kLanes<T>;
  const Index rows = values.shape(0), cols = values.shape(1), k = places.shape(1);
  require_shape(places, "places", rows, k);
  require_shape(below, "below", rows, k);
  require_shape(equal, "equal", rows, k);
  require(cols <= INT32_MAX && all_below(places.data(), rows * k, cols), "a place is out of range");
  const auto slack = [margin](T value) { return T(margin * std::abs(value)); };
  Team team(threads);
  Scratch<T> scratch(team, cols + 2 * kWidth);
  team.for_ranges(rows, grain_for(cols, 1), [&](Index begin, Index end, int slot) {
    for (Index r = begin; r < end; ++r) {
      const T* row = values.data() + r * cols;
      const int64_t* own = places.data() + r * k;
      T *const kept = scratch[slot], top = -kInfinity<T>;
      for (Index j = 0; j < k; ++j) top = max(top, row[own[j]] + slack(row[own[j]]));
      Index count = 0, i = 0;
      for (; i + kWidth <= cols; i += kWidth) {
        store(kept + count, load(row + i));
        count += lanes_at_least(splat(top), load(row + i)) ? kWidth : 0;
      }
      count = std::copy(row + i, row + cols, kept + count) - kept;
      store(kept + count, splat(std::numeric_limits<T>::quiet_NaN()));
      for (Index j = 0; j < k; ++j) {
        Vec<Int<T>> lower{}, same{};
        const T bar = row[own[j]], low = bar - slack(bar), high = bar + slack(bar);
        for (i = 0; i < count; i += kWidth) lower -= load(kept + i) < low, same -= load(kept + i) <= high;
        below.data()[r * k + j] = sum_lanes(lower), equal.data()[r * k + j] = sum_lanes(same - lower);
      }
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "count_ranks", count_ranks<float>, count_ranks<double>);
});

}  // namespace
}  // namespace uxl
