// Nearest and radius searches in a kd-tree, depth first. Nodes and rows are met in scikit-learn's order,
// so the same rows win ties. A small batch reads the leaves where they lie. A large one packs them, and
// needs that order only for the queries on which the faster fan search meets a tie.
#include <numeric>
#include <optional>

#include "neighbours/fan_search.hpp"

namespace uxl {
namespace {

// A query reads several leaves, so packing them all pays from about this many leaves for each query.
constexpr Index kLeavesPerQuery = 8;

struct NearestSearch {
  const Tree& tree;
  const double* x;
  double* scratch;
  Neighbour* heap;  // the furthest is first
  Index k;

  void replace_furthest(Neighbour found) const {
    Index hole = 0;
    for (Index child; (child = 2 * hole + 1) < k; hole = child) {
      child += child + 1 < k && heap[child + 1].reduced > heap[child].reduced;
      if (heap[child].reduced <= found.reduced) break;
      heap[hole] = heap[child];
    }
    heap[hole] = found;
  }

  void visit(Node node) const {
    if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      for_each_within(scratch, node.size(), heap->reduced, [&](Index i) {
        if (scratch[i] < heap->reduced) replace_furthest({scratch[i], tree.row_at(node.begin + i)});
      });
      return;
    }
    const Pair gaps = tree.to_children(node, x);
    const bool right = gaps[1] < gaps[0];
    if (gaps[right] < heap->reduced) visit(node.child(right));
    if (gaps[!right] < heap->reduced) visit(node.child(!right));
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

void tree_nearest(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p, In<double, 2> queries,
                  Out<double, 2> distances, Out<int64_t, 2> rows, int threads) {
  constexpr Index kCachedValues = 1 << 16;
  Tree tree(X, order, bounds, p);
  const Index count = queries.shape(0), k = rows.shape(1);
  require(k >= 1 && k <= tree.rows && count <= INT32_MAX, "k or the number of queries is out of range");
  require_shape(queries, "queries", count, tree.cols);
  require_shape(distances, "distances", count, k);
  require_shape(rows, "rows", count, k);
  Team team(threads);
  std::vector<int32_t> turns;
  std::optional<Fans> fans;
  if (count * kLeavesPerQuery > tree.leaves()) {
    tree.pack(team);
    if (k <= FanSearch::kMostNeighbours) fans.emplace(team, tree, bounds.data());
    if (tree.rows * tree.cols > kCachedValues) turns = by_leaf(team, tree, queries.data(), count);
  }
  Scratch<double> scratch(team, tree.scratch_size());
  Scratch<Neighbour> heaps(team, k);
  team.for_ranges(count, 64, [&](Index begin, Index end, int slot) {
    int tries = fans ? 3 : 0;  // a tie uses one up, and a query without one earns another
    for (Index turn = begin; turn < end; ++turn) {
      if (turn % 4 == 3) team.checkpoint();
      const Index q = turns.empty() ? turn : turns[turn];
      Neighbour* heap = heaps[slot];
      const double* x = queries.data() + q * tree.cols;
      if (tries > 0 && FanSearch(tree, *fans, k, scratch[slot]).find(x, heap)) {
        ++tries;
      } else {
        --tries;
        std::fill_n(heap, k, Neighbour{kInfinity<double>, 0});
        NearestSearch{tree, x, scratch[slot], heap, k}.visit(tree.root());
      }
      std::sort(heap, heap + k);
      for (Index i = 0; i < k; ++i) {
        distances.data()[q * k + i] = tree.norm.root(heap[i].reduced);
        rows.data()[q * k + i] = heap[i].row;
      }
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
    if (inside && !distances) {
      for (Index place = node.begin; place < node.end; ++place) found.push_back({0, tree.row_at(place)});
    } else if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      for_each_within(scratch, node.size(), inside ? kInfinity<double> : radius.for_rows,
                      [&](Index i) { found.push_back({scratch[i], tree.row_at(node.begin + i)}); });
    } else {
      visit(node.child(false), inside), visit(node.child(true), inside);
    }
  }
};

// With `others`, query i is row i of X and is not its own neighbour.
nb::list tree_within(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p,
                     In<double, 2> queries, double radius, bool others, bool distances, bool sorted,
                     int threads) {
  constexpr Index kQueriesPerPiece = 128;
  Tree tree(X, order, bounds, p);
  const Radius limits(tree.norm, radius);
  const Index count = queries.shape(0);
  require_shape(queries, "queries", count, tree.cols);
  std::vector<Piece> pieces(ceil_div(count, kQueriesPerPiece));
  {
    Team team(threads);
    if (count * kLeavesPerQuery > tree.leaves()) tree.pack(team);
    Scratch<double> scratch(team, tree.scratch_size());
    team.for_ranges(count, kQueriesPerPiece, [&](Index begin, Index end, int slot) {
      Piece piece;
      std::vector<Neighbour> found;
      for (Index q = begin; q < end; ++q) {
        if (q % 4 == 3) team.checkpoint();
        found.clear();
        RadiusSearch{tree, limits, distances, queries.data() + q * tree.cols, scratch[slot], found}.visit(
            tree.root(), false);
        piece.add(found, others ? q : -1, tree.norm, distances, sorted);
      }
      piece.finish();
      pieces[begin / kQueriesPerPiece] = std::move(piece);
    });
  }
  return Piece::hand_over(pieces);
}

const Binding binding([](nb::module_& module) {
  define(module, "tree_nearest", tree_nearest);
  define(module, "tree_within", tree_within);
});

}  // namespace
}  // namespace uxl
