// (x - shift) / scale or x * scale + shift, by column, rounded after each step as NumPy's in-place steps are.
// The matrix is contiguous. By row, the factors are repeated until they fill a long run of values.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// T is the type of the arithmetic, and S that of the data.
template <class T, class S>
struct Rescaler {
  using Narrow = typename VectorOf<S, kLanes<T>>::type;
  bool divide;
  Vec<T> lowest, highest;

  static UXL_INLINE Vec<T> rounded(Vec<T> x) {
    return __builtin_convertvector(__builtin_convertvector(x, Narrow), Vec<T>);
  }

  // The factors advance by `step` for each value. Without `out` nothing is written. Returns the largest
  // magnitudes before clipping, apart from NaN.
  UXL_INLINE Vec<T> whole_vectors(const S* in, Index count, const T* shifts, const T* scales, Index step,
                                  S* out) const {
    Vec<T> largest{};
    for (Index i = 0; i < count; i += kLanes<T>) {
      const Vec<T> x = load_as<T>(in + i), shift = load(shifts + i * step), scale = load(scales + i * step);
      const Vec<T> y = divide ? rounded(x - shift) / scale : rounded(x * scale) + shift;
      largest = max(largest, max(y, -y));
      if (out) store_as(out + i, min(max(y, lowest), highest));
    }
    return largest;
  }

  // Returns whether no result is infinite.
  bool run(const S* in, Index count, const T* shifts, const T* scales, Index step, S* out) const {
    const Index whole = count / kLanes<T> * kLanes<T>;
    Vec<T> largest = Rescaler(*this).whole_vectors(in, whole, shifts, scales, step, out);
    if (whole < count) {
      S rest[kLanes<T>];
      std::fill_n(rest, kLanes<T>, std::numeric_limits<S>::quiet_NaN());
      std::copy(in + whole, in + count, rest);
      largest = max(largest,
                    whole_vectors(rest, kLanes<T>, shifts + whole * step, scales + whole * step, step, rest));
      if (out) std::copy_n(rest, count - whole, out + whole);
    }
    return !lanes_at_least(rounded(largest), splat(kInfinity<T>));
  }
};

// X and `out` are flat, and may be one array. An empty `out` makes a trial. Returns whether no result is
// infinite.
template <class T, class S>
bool rescale(In<S> X, bool by_column, In<T> shift, In<T> scale, bool divide, double lowest, double highest,
             Out<S> out_array, int threads) {
  constexpr Index kRun = 1024, kTask = 1 << 15;
  const Index size = X.size(), cols = shift.size();
  require(cols > 0 && size > 0 && size % cols == 0, "X has the wrong size");
  require_shape(scale, "scale", cols);
  if (out_array.size()) require_shape(out_array, "out", size);
  S* const out = out_array.size() ? out_array.data() : nullptr;
  const Rescaler<T, S> rescaler{divide, splat(T(lowest)), splat(T(highest))};
  // Values are taken in runs that end where the factors start again, or where a column ends.
  const Index period = by_column ? size / cols : cols * (cols < kRun ? round_up(ceil_div(kRun, cols), 4) : 1);
  std::vector<T> shifts(by_column ? 0 : period + kLanes<T>), scales(shifts.size(), 1);
  for (Index i = 0; !by_column && i < period; i += cols)
    std::copy_n(shift.data(), cols, &shifts[i]), std::copy_n(scale.data(), cols, &scales[i]);
  Team team(threads);
  std::atomic<bool> finite = true;
  // Threads that write far apart do not wait for each other's page faults.
  const Index grain = std::clamp<Index>(round_up(size / (4 * team.size()), kTask), kTask, 64 * kTask);
  team.for_ranges(size, grain, [&](Index begin, Index end, int) {
    while (begin < end) {
      const Index place = begin % period, count = std::min(end - begin, period - place);
      T own_shift[kLanes<T>], own_scale[kLanes<T>];
      if (by_column)
        store(own_shift, splat(shift.data()[begin / period])),
            store(own_scale, splat(scale.data()[begin / period]));
      if (!rescaler.run(X.data() + begin, count, by_column ? own_shift : &shifts[place],
                        by_column ? own_scale : &scales[place], !by_column, out ? out + begin : nullptr))
        finite = false;
      begin += count;
    }
  });
  return finite;
}

const Binding binding([](nb::module_& module) {
  define(module, "rescale", rescale<float, float>, rescale<double, float>, rescale<double, double>);
});

}  // namespace
}  // namespace uxl
