// For each of some sorted values, how many lie within its own radius. The search gallops outwards from the
// value, and compares rounded differences, as a kd-tree on one column does.
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// The greatest number of steps, up to `most`, for which `holds`. It is taken to hold for none.
template <class Holds>
Index furthest(Index most, Holds holds) {
  Index reached = 0, stride = 1;
  for (; reached + stride <= most && holds(reached + stride); stride *= 2) reached += stride;
  while (stride /= 2)
    reached += stride * ((reached + stride <= most) & holds(std::min(most, reached + stride)));
  return reached;
}

void count_within(In<double> sorted, In<double> radii, Out<int64_t> counts, int threads) {
  const Index rows = sorted.size();
  require_shape(radii, "radii", rows), require_shape(counts, "counts", rows);
  Team(threads).for_ranges(rows, grain_for(64, 1), [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      const double *const own = sorted.data() + i, radius = radii.data()[i];
      counts.data()[i] = 1 + furthest(i, [&](Index steps) { return *own - own[-steps] <= radius; }) +
                         furthest(rows - 1 - i, [&](Index steps) { return own[steps] - *own <= radius; });
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "count_within", count_within); });

}  // namespace
}  // namespace uxl
