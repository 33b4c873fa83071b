// The two passes of an L-BFGS step over its history, a few very long rows: their products with a vector, and
// a weighted sum of them. A strip of the vector stays in the cache while the rows stream past, four at a
// time.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr Index kStrip = 8192, kTogether = 4, kWidth = kLanes<double>;

// Calls visit(first row, rows' addresses). The last row stands in for any beyond it.
template <class Visit>
void for_each_group(const In<double, 2>& history, Visit visit) {
  for (Index first = 0, count = history.shape(0); first < count; first += kTogether) {
    const double* rows[kTogether];
    for (Index r = 0; r < kTogether; ++r)
      rows[r] = history.data() + std::min(first + r, count - 1) * history.shape(1);
    visit(first, rows);
  }
}

void history_products(In<double, 2> history, In<double> vector, Out<double> out, int threads) {
  const Index count = history.shape(0), size = history.shape(1), padded = round_up(count, kTogether);
  require_shape(vector, "vector", size), require_shape(out, "out", count);
  Team team(threads);
  std::vector<double> parts(ceil_div(size, kStrip) * padded);
  const double* const v = vector.data();
  team.for_ranges(size, kStrip, [&](Index begin, Index end, int) {
    for_each_group(history, [&](Index first, const double* const* rows) {
      Vec<double> sums[kTogether] = {};
      Index j = begin;
      for (; j + kWidth <= end; j += kWidth)
        UXL_UNROLL for (int r = 0; r < kTogether; ++r) sums[r] += load(rows[r] + j) * load(v + j);
      UXL_UNROLL for (int r = 0; r < kTogether; ++r) {
        double total = sum_lanes(sums[r]);
        for (Index k = j; k < end; ++k) total += rows[r][k] * v[k];
        parts[begin / kStrip * padded + first + r] = total;
      }
    });
  });
  std::fill_n(out.data(), count, 0);
  for (size_t at = 0; at < parts.size(); at += padded)
    for (Index r = 0; r < count; ++r) out.data()[r] += parts[at + r];
}

// out = scale * vector + factors @ history.
void history_sum(In<double, 2> history, In<double> factors, double scale, In<double> vector, Out<double> out,
                 int threads) {
  const Index count = history.shape(0), size = history.shape(1);
  require_shape(factors, "factors", count), require_shape(vector, "vector", size),
      require_shape(out, "out", size);
  Team team(threads);
  double* const sum = out.data();
  team.for_ranges(size, kStrip, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j) sum[j] = scale * vector.data()[j];
    for_each_group(history, [&](Index first, const double* const* rows) {
      double f[kTogether];
      for (Index r = 0; r < kTogether; ++r) f[r] = first + r < count ? factors.data()[first + r] : 0;
      const double *const a = rows[0], *const b = rows[1], *const c = rows[2], *const d = rows[3];
      for (Index j = begin; j < end; ++j) sum[j] += f[0] * a[j] + f[1] * b[j] + f[2] * c[j] + f[3] * d[j];
    });
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "history_products", history_products);
  define(module, "history_sum", history_sum);
});

}  // namespace
}  // namespace uxl
