// Takes Lloyd steps for as long as each is plain: no row is in doubt, no cluster is empty, and the centres
// move by more than `least_shift`. On small data Python's part of a step costs as much as the step. Rows are
// row-major.
#include <cmath>
#include <cstring>

#include "kmeans/steps.hpp"

namespace uxl {
namespace {

// `screened` has the centres of the last screening, `centres` those to go on from, and `previous` gets those
// of a step before. Returns the steps taken, and the rows that moved in one that was summed but left
// unfinished.
template <class T>
nb::tuple plain_steps(In<T, 2> X, In<T> weights, In<T> origin, In<int64_t> edges, double rate,
                      double least_shift, int most_steps, Out<T, 2> screened, Out<T, 2> previous,
                      Out<T, 2> centres, Out<int32_t> labels, Out<T> margins, Out<int32_t> summed,
                      Out<T, 3> sums, int threads) {
  const Index rows = X.shape(0), depth = X.shape(1), count = centres.shape(0), ranges = sums.shape(0);
  require(ranges > 0, "the edges do not divide the rows");
  require_shape(centres, "centres", count, depth);
  require_shape(screened, "the screened centres", count, depth);
  require_shape(previous, "the previous centres", count, depth);
  require_shape(sums, "sums", ranges, count, depth + 1);
  std::vector<uint8_t> flags(rows + 1);
  const Out<uint8_t> doubtful(flags.data(), {size_t(rows)});
  std::vector<T> totals(count * (depth + 1)), means(count * depth);
  for (int steps = 0;; ++steps) {
    if (steps >= most_steps || !screen_step<T>(Strided<T>(X), origin, In<T, 2>(screened), In<T, 2>(centres),
                                               rate, labels, margins, doubtful, threads))
      return nb::make_tuple(steps, 0);
    std::copy_n(centres.data(), means.size(), screened.data());
    if (std::memchr(flags.data(), 1, rows)) return nb::make_tuple(steps, 0);
    const Index moved =
        ordered_sums<T>(X, weights, origin, In<int32_t>(labels), edges, summed, sums, threads);
    std::copy_n(sums.data(), totals.size(), totals.data());
    for (size_t at = totals.size(); at < sums.size(); ++at) totals[at % totals.size()] += sums.data()[at];
    double shift = 0;
    for (Index k = 0; k < count; ++k) {
      const T *total = totals.data() + k * (depth + 1), share = 1 / total[depth];
      if (!(total[depth] > 0)) return nb::make_tuple(steps, moved);
      for (Index c = 0, at = k * depth; c < depth; ++c, ++at) {
        const double move = double(means[at] = total[c] * share) - centres.data()[at];
        shift += move * move;
      }
    }
    if (!moved || !(shift > least_shift) || !std::isfinite(shift)) return nb::make_tuple(steps, moved);
    std::copy_n(centres.data(), means.size(), previous.data());
    std::copy_n(means.data(), means.size(), centres.data());
  }
}

const Binding binding([](nb::module_& module) {
  define(module, "plain_steps", plain_steps<float>, plain_steps<double>);
});

}  // namespace
}  // namespace uxl
