// Prim's algorithm on mutual reachability, from a full row-major matrix of distances. Each turn reads the
// row that has just joined, and among equal edges the lowest target wins.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// At turn t the row joined[t] joins by an edge of costs[t]. Turn 0 has no edge. Returns false if some row
// has no finite edge.
bool matrix_spanning_tree(In<double, 2> distances, In<double> core, Out<int64_t> joined, Out<double> costs) {
  constexpr Index kWidth = kLanes<double>;
  const Index rows = distances.shape(0);
  require(rows >= 1, "the matrix has no rows");
  require_shape(distances, "distances", rows, rows);
  require_shape(core, "core", rows);
  require_shape(joined, "joined", rows);
  require_shape(costs, "costs", rows);
  Team team(1);
  // A row that has joined gets an infinite floor, which keeps its reach infinite.
  std::vector<double> floors(core.data(), core.data() + rows), reach(rows, kInfinity<double>);
  Index row = 0;
  joined.data()[0] = 0, costs.data()[0] = kInfinity<double>;
  for (Index turn = 1; turn < rows; ++turn) {
    if (turn % 64 == 0) team.checkpoint(), team.advance("rows", rows, 64);
    const double own = core.data()[row], *from = distances.data() + row * rows;
    floors[row] = reach[row] = kInfinity<double>;
    Vec<double> lanes = splat(kInfinity<double>);
    Index i = 0;
    for (; i + kWidth <= rows; i += kWidth) {
      const Vec<double> lowered =
          min(load(&reach[i]), max(max(load(from + i), splat(own)), load(&floors[i])));
      store(&reach[i], lowered), lanes = min(lanes, lowered);
    }
    double least = kInfinity<double>;
    for (Index lane = 0; lane < kWidth; ++lane) least = min(least, double(lanes[lane]));
    for (; i < rows; ++i) least = min(least, reach[i] = min(reach[i], max(max(from[i], own), floors[i])));
    row = std::find(reach.begin(), reach.end(), least) - reach.begin();
    if (!(least < kInfinity<double>) || row == rows || !(floors[row] < kInfinity<double>)) return false;
    joined.data()[turn] = row, costs.data()[turn] = least;
  }
  return true;
}

const Binding binding([](nb::module_& module) {
  define(module, "matrix_spanning_tree", matrix_spanning_tree);
});

}  // namespace
}  // namespace uxl
