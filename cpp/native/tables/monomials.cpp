// The products of a row's values, degree by degree. Each new run of a row of the result is an earlier run
// times one value, so it is written once, while the earlier one is in the cache.
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// A row of `runs` is a column of X, and the range of the result that it multiplies. The result starts with
// a one, if it has a `bias`, and then X itself.
template <class T>
void monomials(Strided<T> values, In<int64_t, 2> run_array, bool bias, Out<T, 2> out, int threads) {
  const Matrix<T> X = matrix(values);
  const Index count = run_array.shape(0);
  require_shape(run_array, "runs", count, 3);
  const int64_t* const runs = run_array.data();
  Index width = bias + X.cols;
  for (const int64_t* run = runs; run < runs + 3 * count; run += 3) {
    require(0 <= run[0] && run[0] < X.cols && 0 <= run[1] && run[1] <= run[2] && run[2] <= width &&
                width <= Index(out.shape(1)) && width <= INT32_MAX,
            "a run is out of range");
    width += run[2] - run[1];
  }
  require_shape(out, "out", X.rows, width);
  T* const result = out.data();
  Team(threads).for_ranges(X.rows, grain_for(width, 1), [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      T *const row = result + i * width, *next = row;
      if (bias) *next++ = 1;
      for (Index j = 0; j < X.cols; ++j) *next++ = X(i, j);
      for (const int64_t* run = runs; run < runs + 3 * count; run += 3) {
        const T factor = row[bias + run[0]];
        next = std::transform(row + run[1], row + run[2], next, [factor](T value) { return value * factor; });
      }
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "monomials", monomials<float>, monomials<double>);
});

}  // namespace
}  // namespace uxl
