// Nearest and radius searches in a kd-tree, depth first. Nodes and rows are met in scikit-learn's order,
// so the same rows win ties. A small batch reads the leaves where they lie. A large one packs them, and
// needs that order only for the queries on which the faster search of wide nodes meets a tie.
#include <numeric>
#include <optional>

#include "neighbours/leaves.hpp"
#include "neighbours/wide_search.hpp"

namespace uxl {
namespace {

struct NearestSearch {
  const Tree& tree;
  const double* x;
  double* scratch;
  const Heap heap;

  void visit(Node node) const {
    if (tree.is_leaf(node)) return push_leaf(heap, tree, node, x, scratch);
    const Pair gaps = tree.to_children(node, x);
    const bool right = gaps[1] < gaps[0];
    if (gaps[right] < heap.furthest()) visit(node.child(right));
    if (gaps[!right] < heap.furthest()) visit(node.child(!right));
  }
};

// The queries in the order of the leaves that they fall in, so that each finds its leaves in the cache.
std::vector<int32_t> by_leaf(Team& team, const Tree& tree, const double* queries, Index count) {
  std::vector<int32_t> homes(count), order(count), starts(tree.leaves() + 1);
  team.for_ranges(count, 1024, [&](Index begin, Index end, int) {
    for (Index q = begin; q < end; ++q) {
      Node node = tree.root();
      while (!tree.is_leaf(node)) {
        const Pair gaps = tree.to_children(node, queries + q * tree.cols);
        node = node.child(gaps[1] < gaps[0]);
      }
      homes[q] = tree.number(node);
    }
  });
  for (int32_t home : homes) ++starts[home + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index q = 0; q < count; ++q) order[starts[homes[q]]++] = q;
  return order;
}

// A query's list is sorted unless it is marked as `tied`. Then it is left as its heap lies.
void tree_nearest(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p, In<double, 2> queries,
                  Out<double, 2> reduced, Out<int64_t, 2> rows, Out<bool> tied, int threads) {
  constexpr Index kCachedValues = 1 << 16;
  Tree tree(X, order, bounds, p);
  const Index count = queries.shape(0), k = rows.shape(1);
  tree.require_lists(queries, reduced, rows, tied);
  Team team(threads);
  std::vector<int32_t> turns;
  std::optional<WideNodes> wide;
  if (tree.repays_packing(count)) {
    tree.pack(team);
    if (k <= WideSearch::kMostNeighbours) wide.emplace(team, tree, bounds.data());
    if (tree.rows * tree.cols > kCachedValues) turns = by_leaf(team, tree, queries.data(), count);
  }
  Scratch<double> scratch(team, tree.scratch_size());
  Scratch<Neighbour> heaps(team, k);
  team.for_ranges(count, 64, [&](Index begin, Index end, int slot) {
    const Heap heap{heaps[slot], k};
    std::vector<Neighbour> spare;
    int tries = wide ? 3 : 0;  // a tie uses one up, and a query without one earns another
    for (Index turn = begin; turn < end; ++turn) {
      if (turn % 4 == 3) team.checkpoint();
      const Index q = turns.empty() ? turn : turns[turn];
      const double* x = queries.data() + q * tree.cols;
      const bool settled = tries > 0 && WideSearch(tree, *wide, k, scratch[slot]).find(x, heap.items);
      tries += settled ? 1 : -1;
      if (!settled) heap.clear(), NearestSearch{tree, x, scratch[slot], heap}.visit(tree.root());
      tied.data()[q] = !settled && !sort_unless_tied({heap.items, size_t(k)}, spare);
      heap.write(reduced.data() + q * k, rows.data() + q * k);
    }
  });
}

struct RadiusSearch {
  const Tree& tree;
  const Radius radius;
  const bool distances;
  const double* x;
  double* scratch;
  std::vector<Neighbour>& found;

  void visit(Node node, bool inside) const {
    if (!inside) {
      const Pair span = tree.span(node, x);
      if (span[0] > radius.for_boxes) return;
      inside = span[1] <= radius.for_boxes;
    }
    if (tree.is_leaf(node) || (inside && !distances))
      return list_rows(tree, node, x, inside ? kInfinity<double> : radius.for_rows, distances, scratch,
                       found);
    visit(node.child(false), inside), visit(node.child(true), inside);
  }
};

// With `others`, query i is row i of X and is not its own neighbour.
nb::list tree_within(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p,
                     In<double, 2> queries, double radius, bool others, bool distances, bool sorted,
                     int threads) {
  Tree tree(X, order, bounds, p);
  const Radius limits(tree.norm, radius);
  return list_in_tree(tree, queries, others, distances, sorted, threads,
                      [&](const double* x, double* scratch, std::vector<Neighbour>& found) {
                        RadiusSearch{tree, limits, distances, x, scratch, found}.visit(tree.root(), false);
                      });
}

const Binding binding([](nb::module_& module) {
  define(module, "tree_nearest", tree_nearest);
  define(module, "tree_within", tree_within);
});

}  // namespace
}  // namespace uxl
