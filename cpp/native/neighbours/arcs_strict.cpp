// The haversine distance from each query to each row in its list.
// The lists are in compressed-row form, and a row is a latitude and a longitude.
#include "neighbours/sphere.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// A `reduced` distance is the square of the sine of half the arc.
void listed_arcs(In<double, 2> X, In<double, 2> queries, In<int64_t> starts, In<int64_t> rows, bool reduced,
                 Out<double> out, int threads) {
  const Index count = queries.shape(0);
  require(X.shape(1) == 2 && queries.shape(1) == 2, "a point needs two angles");
  require_shape(starts, "starts", count + 1);
  require_shape(out, "out", rows.size());
  require_offsets(starts, rows.size());
  require(all_below(rows.data(), rows.size(), X.shape(0)), "a row is out of range");
  Team team(threads);
  team.for_ranges(count, grain_for(100 * rows.size() / (count + 1), 1), [&](Index begin, Index end, int) {
    for (Index q = begin; q < end; ++q)
      for (Index k = starts(q); k < starts(q + 1); ++k)
        out(k) = (reduced ? reduced_haversine : haversine)(queries.data() + 2 * q, X.data() + 2 * rows(k));
  });
}

const Binding binding([](nb::module_& module) { define(module, "listed_arcs", listed_arcs); });

}  // namespace
}  // namespace uxl
