// The passes over a layer's outputs that lie between its matrix products, with NumPy's order of sums.
// Matrices are row-major, with a row for each sample. They are too small to share among threads.
#include "runtime/module.hpp"

namespace uxl {
namespace {

template <class T>
void add_intercepts(Out<T, 2> outputs, In<T> intercepts, bool rectify) {
  const Index rows = outputs.shape(0), cols = outputs.shape(1);
  require_shape(intercepts, "intercepts", cols);
  const T floor = rectify ? 0 : -std::numeric_limits<T>::infinity();
  const T* __restrict added = intercepts.data();
  for (Index r = 0; r < rows; ++r) {
    T* __restrict row = outputs.data() + r * cols;
    for (Index c = 0; c < cols; ++c) row[c] = std::max(row[c] + added[c], floor);
  }
}

// Clears the deltas of the units that were off, and adds up each column.
template <class T, class G>
void rectify_deltas(In<T, 2> outputs, Out<G, 2> deltas, Out<G> totals) {
  const Index rows = outputs.shape(0), cols = outputs.shape(1);
  require_shape(deltas, "deltas", rows, cols);
  require_shape(totals, "totals", cols);
  G* __restrict sums = totals.data();
  std::fill_n(sums, cols, 0);
  for (Index r = 0; r < rows; ++r) {
    const T* __restrict output = outputs.data() + r * cols;
    G* __restrict delta = deltas.data() + r * cols;
    for (Index c = 0; c < cols; ++c) {
      const G given = delta[c], kept = output[c] == 0 ? 0 : given;
      delta[c] = kept, sums[c] += kept;
    }
  }
}

const Binding binding([](nb::module_& module) {
  define(module, "add_intercepts", add_intercepts<float>, add_intercepts<double>);
  define(module, "rectify_deltas", rectify_deltas<float, float>, rectify_deltas<float, double>,
         rectify_deltas<double, double>);
});

}  // namespace
}  // namespace uxl
