// Nearest and radius searches in scikit-learn's ball tree, with its order of nodes and its rounding of their
// bounds. The layout is a kd-tree's, with centres[0][node] and radii[node] in place of the boxes.
#include "neighbours/leaves.hpp"

namespace uxl {
namespace {

struct Balls {
  Balls(const In<double, 2>& X, const In<int64_t>& order, const In<double, 3>& centres,
        const In<double>& sizes, double p)
      : tree(X, order, centres, p, 1), radii(sizes.data()) {
    require_shape(sizes, "radii", tree.nodes());
  }

  // From a point to the centres of two nodes.
  Pair to_centres(Index first, Index second, const double* x) const {
    const double *a = tree.centre(first), *b = tree.centre(second);
    const Pair sums = tree.norm.with([&](auto add) {
      Pair sums{};
      for (Index c = 0; c < tree.cols; ++c) sums = add(sums, Pair{a[c], b[c]} - x[c]);
      return sums;
    });
    return Pair{tree.norm.root(sums[0]), tree.norm.root(sums[1])};
  }

  Tree tree;
  const double* radii;
};

struct NearestSearch {
  const Balls& balls;
  const double* x;
  double* scratch;
  const Heap heap;

  void visit(Node node) const {
    const Tree& tree = balls.tree;
    if (tree.is_leaf(node)) return push_leaf(heap, tree, node, x, scratch);
    const Index left = node.child(false).id;
    const Pair outside =
        max(balls.to_centres(left, left + 1, x) - Pair{balls.radii[left], balls.radii[left + 1]}, Pair{});
    const Pair gaps = tree.norm.with([&](auto add) { return add(Pair{}, outside); });
    const bool right = gaps[1] < gaps[0];
    // A ball's bound is rounded, so one that ties may yet hold a nearer row.
    for (const bool side : {right, !right})
      if (gaps[side] <= heap.furthest() && heap.furthest() > 0) visit(node.child(side));
  }
};

// As `tree_nearest`.
void ball_nearest(In<double, 2> X, In<int64_t> order, In<double, 3> centres, In<double> radii, double p,
                  In<double, 2> queries, Out<double, 2> reduced, Out<int64_t, 2> rows, Out<bool> tied,
                  int threads) {
  Balls balls(X, order, centres, radii, p);
  const Index count = queries.shape(0), k = rows.shape(1);
  balls.tree.require_lists(queries, reduced, rows, tied);
  Team team(threads);
  if (balls.tree.repays_packing(count)) balls.tree.pack(team);
  Scratch<double> scratch(team, balls.tree.scratch_size());
  Scratch<Neighbour> heaps(team, k);
  team.for_ranges(count, 16, [&](Index begin, Index end, int slot) {
    const Heap heap{heaps[slot], k};
    std::vector<Neighbour> spare;
    for (Index q = begin; q < end; ++q) {
      team.checkpoint();
      heap.clear();
      NearestSearch{balls, queries.data() + q * balls.tree.cols, scratch[slot], heap}.visit(
          balls.tree.root());
      tied.data()[q] = !sort_unless_tied({heap.items, size_t(k)}, spare);
      heap.write(reduced.data() + q * k, rows.data() + q * k);
    }
  });
}

struct RadiusSearch {
  const Balls& balls;
  const double radius;
  const bool distances;
  const double* x;
  double* scratch;
  std::vector<Neighbour>& found;

  void visit(Node node, double to_centre, bool inside) const {
    const Tree& tree = balls.tree;
    if (!inside) {
      if (to_centre - balls.radii[node.id] > radius) return;
      inside = to_centre + balls.radii[node.id] <= radius;
    }
    if (tree.is_leaf(node) || (inside && !distances))
      return list_rows(tree, node, x, inside ? kInfinity<double> : tree.norm.reduce(radius), distances,
                       scratch, found);
    const Pair further = inside ? Pair{} : balls.to_centres(2 * node.id + 1, 2 * node.id + 2, x);
    visit(node.child(false), further[0], inside), visit(node.child(true), further[1], inside);
  }
};

// As `tree_within`.
nb::list ball_within(In<double, 2> X, In<int64_t> order, In<double, 3> centres, In<double> radii, double p,
                     In<double, 2> queries, double radius, bool others, bool distances, bool sorted,
                     int threads) {
  Balls balls(X, order, centres, radii, p);
  require(radius >= 0, "the radius must not be negative");
  return list_in_tree(balls.tree, queries, others, distances, sorted, threads,
                      [&](const double* x, double* scratch, std::vector<Neighbour>& found) {
                        RadiusSearch{balls, radius, distances, x, scratch, found}.visit(
                            balls.tree.root(), balls.to_centres(0, 0, x)[0], false);
                      });
}

const Binding binding([](nb::module_& module) {
  define(module, "ball_nearest", ball_nearest);
  define(module, "ball_within", ball_within);
});

}  // namespace
}  // namespace uxl
