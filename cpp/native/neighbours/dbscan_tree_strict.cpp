// DBSCAN in a kd-tree, with no neighbour lists. A count stops once it is high enough, and a link search skips
// every node that is already in the row's own cluster. Rows are named by their place in the tree's order.
#include "neighbours/components.hpp"
#include "neighbours/tree.hpp"

namespace uxl {
namespace {

// Runs body(leaf, place, point, scratch) for every row, leaf by leaf.
template <class Body>
void for_each_row(Team& team, const Tree& tree, Body body) {
  Scratch<double> scratch(team, tree.scratch_size());
  team.for_ranges(tree.leaves(), 8, [&](Index begin, Index end, int slot) {
    for (Index number = begin; number < end; ++number) {
      const Node leaf = tree.leaf(number);
      for (Index place = leaf.begin; place < leaf.end; ++place) {
        if (place % 16 == 0) team.checkpoint();
        body(leaf, place, tree.point(tree.row_at(place)), scratch[slot]);
      }
    }
  });
}

// Visits a leaf and then its ancestors' other children, which covers the tree from near to far.
template <class Visit>
void outwards(const Tree& tree, Node leaf, Visit visit) {
  Node others[32], node = tree.root();
  int depth = 0;
  while (node.id != leaf.id) {
    const bool right = leaf.begin >= node.child(true).begin;
    others[depth++] = node.child(!right);
    node = node.child(right);
  }
  for (visit(leaf); depth > 0;) visit(others[--depth]);
}

// Folds a value for each row into one for each node.
template <class T, class Merge>
T summarise(const Tree& tree, Node node, const std::vector<T>& of_rows, std::vector<T>& of_nodes,
            Merge merge) {
  if (!tree.is_leaf(node)) {
    return of_nodes[node.id] = merge(summarise(tree, node.child(false), of_rows, of_nodes, merge),
                                     summarise(tree, node.child(true), of_rows, of_nodes, merge));
  }
  T total = of_rows[node.begin];
  for (Index place = node.begin + 1; place < node.end; ++place) total = merge(total, of_rows[place]);
  return of_nodes[node.id] = total;
}

struct Weigher {
  const Tree& tree;
  const Radius radius;
  const double enough;
  std::vector<double> of_rows, of_nodes;

  void add(Node node, const double* x, double* scratch, double& total) const {
    if (total >= enough) return;
    const Pair span = tree.span(node, x);
    if (span[0] > radius.for_boxes) return;
    if (span[1] <= radius.for_boxes) {
      total += of_nodes[node.id];
    } else if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      for_each_within(scratch, node.size(), radius.for_rows,
                      [&](Index i) { total += of_rows[node.begin + i]; });
    } else {
      add(node.child(false), x, scratch, total), add(node.child(true), x, scratch, total);
    }
  }
};

void tree_weight_within(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p,
                        In<double> weights, double radius, double enough, Out<double> totals, int threads) {
  Tree tree(X, order, bounds, p);
  const double* weight = optional_weights(weights, tree.rows);
  require_shape(totals, "totals", tree.rows);
  Team team(threads);
  tree.pack(team);
  Weigher weigher{tree, Radius(tree.norm, radius), enough, std::vector<double>(tree.rows, 1),
                  std::vector<double>(tree.nodes())};
  for (Index place = 0; weight && place < tree.rows; ++place)
    weigher.of_rows[place] = weight[tree.row_at(place)];
  summarise(tree, tree.root(), weigher.of_rows, weigher.of_nodes, std::plus());
  for_each_row(team, tree, [&](Node leaf, Index place, const double* x, double* scratch) {
    double total = 0;
    outwards(tree, leaf, [&](Node node) { weigher.add(node, x, scratch, total); });
    totals.data()[tree.row_at(place)] = total;
  });
}

constexpr int32_t kNone = INT32_MAX;
constexpr auto lesser = [](int32_t a, int32_t b) { return std::min(a, b); };

struct Linker {
  const Tree& tree;
  const Radius radius;
  std::vector<int32_t> core, first_core;  // a core row's own place, and a node's first; else kNone
  std::vector<std::atomic<bool>> whole;   // whether a node's core rows are known to be one cluster
  Components components;

  bool is_whole(Node node) const { return whole[node.id].load(std::memory_order_relaxed); }

  void link(Node node, int32_t place, const double* x, double* scratch, bool inside) {
    const int32_t first = first_core[node.id];
    if (first == kNone) return;
    const bool was_whole = is_whole(node);
    if (was_whole && components.joined(first, place)) return;
    if (!inside) {
      const Pair span = tree.span(node, x);
      if (span[0] > radius.for_boxes) return;
      inside = span[1] <= radius.for_boxes;
    }
    if (inside && was_whole) return components.join(first, place);
    bool now_whole = true;
    if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      for_each_within(scratch, node.size(), inside ? kInfinity<double> : radius.for_rows, [&](Index i) {
        if (core[node.begin + i] != kNone) components.join(node.begin + i, place);
      });
      for (Index other = node.end - 1; !was_whole && now_whole && other > first; --other)
        now_whole = core[other] == kNone || components.joined(first, other);
    } else {
      for (const Node child : {node.child(false), node.child(true)}) link(child, place, x, scratch, inside);
      for (const Node child : {node.child(false), node.child(true)}) {
        const int32_t other = first_core[child.id];
        now_whole = now_whole && (other == kNone || (is_whole(child) && components.joined(first, other)));
      }
    }
    if (now_whole && !was_whole) whole[node.id].store(true, std::memory_order_relaxed);
  }
};

struct Adopter {
  const Tree& tree;
  const double limit;
  std::vector<int32_t> of_rows, of_nodes;  // a core row's label, and a node's lowest; else kNone

  void lower(Node node, const double* x, double* scratch, int32_t& label) const {
    if (of_nodes[node.id] >= label || tree.span(node, x)[0] > limit) return;
    if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      for_each_within(scratch, node.size(), limit,
                      [&](Index i) { label = lesser(label, of_rows[node.begin + i]); });
    } else {
      lower(node.child(false), x, scratch, label), lower(node.child(true), x, scratch, label);
    }
  }
};

void tree_clusters(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p, In<bool> core,
                   double radius, Out<int64_t> labels, int threads) {
  Tree tree(X, order, bounds, p);
  require_shape(core, "core", tree.rows);
  require_shape(labels, "labels", tree.rows);
  Team team(threads);
  tree.pack(team);
  Linker linker{tree,
                Radius(tree.norm, radius),
                std::vector<int32_t>(tree.rows),
                std::vector<int32_t>(tree.nodes()),
                std::vector<std::atomic<bool>>(tree.nodes()),
                Components(tree.rows)};
  std::vector<int32_t> places(tree.rows);
  for (Index place = 0; place < tree.rows; ++place) {
    places[tree.row_at(place)] = place;
    linker.core[place] = core.data()[tree.row_at(place)] ? place : kNone;
  }
  summarise(tree, tree.root(), linker.core, linker.first_core, lesser);
  for_each_row(team, tree, [&](Node, Index place, const double* x, double* scratch) {
    if (linker.core[place] != kNone) linker.link(tree.root(), place, x, scratch, false);
  });
  linker.components.label(core.data(), [&](Index row) { return places[row]; }, labels.data());

  Adopter adopter{tree, linker.radius.for_rows, std::move(linker.core), std::move(linker.first_core)};
  for (Index place = 0; place < tree.rows; ++place)
    if (adopter.of_rows[place] != kNone) adopter.of_rows[place] = labels.data()[tree.row_at(place)];
  summarise(tree, tree.root(), adopter.of_rows, adopter.of_nodes, lesser);
  for_each_row(team, tree, [&](Node leaf, Index place, const double* x, double* scratch) {
    if (adopter.of_rows[place] != kNone) return;
    int32_t label = kNone;
    outwards(tree, leaf, [&](Node node) { adopter.lower(node, x, scratch, label); });
    if (label != kNone) labels.data()[tree.row_at(place)] = label;
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "tree_weight_within", tree_weight_within);
  define(module, "tree_clusters", tree_clusters);
});

}  // namespace
}  // namespace uxl
