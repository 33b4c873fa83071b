// Labels rows with their nearest centres, and measures each row's distance to the centre it has.
// X has any strides; centres are row-major doubles, relative to `origin`.
#include "kmeans/centres.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Returns false if X is not finite, or too large to square.
template <class T>
bool nearest_centres(Strided<T> X_array, In<T> origin, In<double, 2> exact, Out<int32_t> labels,
                     int threads) {
  const Matrix<T> X = matrix(X_array);
  const Index count = exact.shape(0);
  require(count > 0 && count <= INT32_MAX, "there must be a centre");
  require_shape(exact, "centres", count, X.cols);
  require_shape(origin, "origin", X.cols);
  require_shape(labels, "labels", X.rows);
  Team team(threads);
  const Centres<T> centres(X, origin.data(), exact.data(), count);
  Scratch<T> scratch(team, centres.scratch_size());
  std::atomic<bool> finite = true;
  team.for_ranges(
      X.rows, grain_for(X.cols + count * (1 + X.cols / 16), kPanel<T>),
      [&](Index begin, Index end, int slot) {
        Nearest<T> nearest;
        for (Index first = begin; first < end; first += kPanel<T>) {
          const Index rows = std::min(kPanel<T>, end - first);
          const auto pack = [&](const T* shift) { pack_panel(X, first, rows, shift, scratch[slot]); };
          if (!centres.assign(scratch[slot], rows, pack, [&](Index lane) { return first + lane; }, nearest))
            finite = false;
          std::copy_n(nearest.label, rows, labels.data() + first);
        }
      });
  return finite;
}

template <class T>
void squared_distance_to_centre(Strided<T> X_array, In<T> origin, In<double, 2> centres, In<int32_t> labels,
                                Out<double> out, int threads) {
  const Matrix<T> X = matrix(X_array);
  require_shape(centres, "centres", centres.shape(0), X.cols);
  require_shape(origin, "origin", X.cols);
  require_shape(labels, "labels", X.rows);
  require_shape(out, "out", X.rows);
  require(all_below(labels.data(), X.rows, centres.shape(0)), "a label is out of range");
  Team team(threads);
  constexpr Index kRun = 256;
  const bool by_column = X.row_stride == 1 && X.col_stride != 1;
  team.for_ranges(X.rows, grain_for(X.cols, by_column ? kRun : 8), [&](Index begin, Index end, int) {
    if (by_column) {
      for (Index first = begin; first < end; first += kRun) {
        const Index count = std::min(kRun, end - first);
        const double* own[kRun];
        double totals[kRun] = {};
        for (Index i = 0; i < count; ++i) own[i] = centres.data() + labels(first + i) * X.cols;
        for (Index c = 0; c < X.cols; ++c) {
          const T* column = X.data + c * X.col_stride + first;
          const double shift = origin(c);
          for (Index i = 0; i < count; ++i) {
            const double difference = column[i] - shift - own[i][c];
            totals[i] += difference * difference;
          }
        }
        std::copy_n(totals, count, out.data() + first);
      }
      return;
    }
    for (Index i = begin; i < end; ++i)
      out(i) = exact_square(X, i, origin.data(), centres.data() + labels(i) * X.cols);
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "nearest_centres", nearest_centres<float>, nearest_centres<double>);
  define(module, "squared_distance_to_centre", squared_distance_to_centre<float>,
         squared_distance_to_centre<double>);
});

}  // namespace
}  // namespace uxl
