// Each column's least and greatest value other than NaN, at the speed of one read, for a contiguous matrix.
// By row, several rows are taken as one long run, whose extremes are folded into the columns at the end.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

template <class T>
void widen_each(const T* values, Index count, T* lowest, T* highest) {
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const Vec<T> x = load(values + i);
    store(lowest + i, min(load(lowest + i), x));
    store(highest + i, max(load(highest + i), x));
  }
  for (; i < count; ++i) lowest[i] = min(lowest[i], values[i]), highest[i] = max(highest[i], values[i]);
}

template <class T>
void widen_one(const T* values, Index count, T& lowest, T& highest) {
  Vec<T> low = splat(lowest), high = splat(highest);
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>)
    low = min(low, load(values + i)), high = max(high, load(values + i));
  for (int lane = 0; lane < kLanes<T>; ++lane)
    lowest = min(lowest, low[lane]), highest = max(highest, high[lane]);
  for (; i < count; ++i) lowest = min(lowest, values[i]), highest = max(highest, values[i]);
}

// X is flat. A column with no value has a least of infinity, and a greatest of minus infinity.
template <class T>
void column_extremes(In<T> X, bool by_column, Out<T> lowest, Out<T> highest, int threads) {
  constexpr Index kRun = 512, kTask = 1 << 16;
  const Index size = X.size(), cols = lowest.size();
  require(cols > 0 && size > 0 && size % cols == 0, "X has the wrong size");
  require_shape(highest, "highest", cols);
  const Index period = by_column ? size / cols : cols * ceil_div(kRun, cols),
              width = by_column ? cols : period;
  Team team(threads);
  const Index slots = std::min<Index>(team.size(), ceil_div(size, kTask)), stride = round_up(width, 16);
  const Buffer<T> lows(slots * stride, kInfinity<T>), highs(slots * stride, -kInfinity<T>);
  team.for_ranges(size, kTask, [&](Index begin, Index end, int slot) {
    T *low = &lows[slot * stride], *high = &highs[slot * stride];
    for (Index run = begin / period, place = begin % period; begin < end; ++run, place = 0) {
      const Index count = std::min(end - begin, period - place);
      if (by_column)
        widen_one(X.data() + begin, count, low[run], high[run]);
      else
        widen_each(X.data() + begin, count, low + place, high + place);
      begin += count;
    }
  });
  std::fill_n(lowest.data(), cols, kInfinity<T>);
  std::fill_n(highest.data(), cols, -kInfinity<T>);
  for (Index slot = 0; slot < slots; ++slot)
    for (Index first = slot * stride; first < slot * stride + width; first += cols)
      for (Index c = 0; c < cols; ++c)
        lowest(c) = min(lowest(c), lows[first + c]), highest(c) = max(highest(c), highs[first + c]);
}

const Binding binding([](nb::module_& module) {
  define(module, "column_extremes", column_extremes<float>, column_extremes<double>);
});

}  // namespace
}  // namespace uxl
