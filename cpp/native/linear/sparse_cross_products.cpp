// The weighted products between the columns of [X - shift, Y, 1], for a CSR matrix X with few columns.
// Each part of the rows adds the pairs of a row's entries into a square of its own, in either triangle.
#include <bit>

#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr Index kMostParts = 16, kRowsPerCheck = 1024;

// `shift` is taken from the stored values alone. `counts` gets the number of each column's.
void sparse_cross_products(In<double> values, In<int32_t> indices, In<int32_t> starts,
                           Strided<double> Y_array, In<double> weights_array, In<double> shift,
                           Out<double, 2> out, Out<int64_t> counts, int threads) {
  const Compressed<double> X = compressed(values, indices, starts, shift.size());
  const Matrix<double> Y = matrix(Y_array);
  const Index size = X.cols + Y.cols + 1, pitch = size + 2;  // a row ends with its square and its count
  require_shape(Y_array, "Y", X.rows), require_shape(out, "out", size, size);
  require_shape(counts, "counts", X.cols);
  const double* weights = optional_weights(weights_array, X.rows);
  const Index parts =
      std::bit_floor(size_t(std::clamp<Index>(X.entries() / (size * size + 4096), 1, kMostParts)));
  const Buffer<double> squares(parts * size * pitch);
  Team team(threads);
  team.for_each(parts, [&](Index part, int) {
    double* const square = &squares[part * size * pitch];
    std::fill_n(square, size * pitch, 0);
    std::vector<double> own;
    std::vector<Index> places;
    for (Index i = X.rows * part / parts, end = X.rows * (part + 1) / parts; i < end; ++i) {
      if (i % kRowsPerCheck == 0) team.checkpoint();
      const Index first = X.starts[i], stored = X.starts[i + 1] - first, count = stored + Y.cols + 1;
      if (Index(own.size()) < count) own.resize(count), places.resize(count);
      double* __restrict x = own.data();
      Index* __restrict at = places.data();
      for (Index k = 0; k < stored; ++k)
        at[k] = X.indices[first + k], x[k] = X.values[first + k] - shift(at[k]);
      for (Index t = 0; t <= Y.cols; ++t)
        at[stored + t] = X.cols + t, x[stored + t] = t < Y.cols ? Y(i, t) : 1;
      const double weight = weights ? weights[i] : 1;
      for (Index a = 0; a < count; ++a) {
        double* __restrict line = square + at[a] * pitch, factor = weight * x[a];
        line[size] += factor * x[a], line[size + 1] += 1;
        _Pragma("GCC unroll 2") for (Index b = a + 1; b < count; ++b) line[at[b]] += factor * x[b];
      }
    }
  });
  for (Index part = 1; part < parts; ++part)
    for (Index k = 0; k < size * pitch; ++k) squares[k] += squares[part * size * pitch + k];
  for (Index a = 0; a < size; ++a) {
    for (Index b = 0; b < size; ++b) out(a, b) = squares[a * pitch + b] + squares[b * pitch + a];
    out(a, a) += squares[a * pitch + size];
    if (a < X.cols) counts(a) = squares[a * pitch + size + 1];
  }
}

const Binding binding([](nb::module_& module) {
  define(module, "sparse_cross_products", sparse_cross_products);
});

}  // namespace
}  // namespace uxl
