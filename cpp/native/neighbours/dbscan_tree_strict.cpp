// DBSCAN in a kd-tree, with no neighbour lists. A count stops once it is high enough, and a link search skips
// every node that is already in the row's own cluster. Rows are named by their place in the tree's order.
#include <mutex>
#include <set>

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
  tree.require_every_row();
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

  // Joins a core row to those certainly near it, and calls doubt(leaf, place, reduced) for those possibly so.
  // It leaves out the nodes whose core rows all come after the place `last`.
  template <class Doubt>
  void link(Node node, int32_t place, int32_t last, const double* x, double* scratch, bool inside,
            const Doubt& doubt) {
    const int32_t first = first_core[node.id];
    if (first > last) return;
    const bool was_whole = is_whole(node);
    if (was_whole && components.joined(first, place)) return;
    if (!inside) {
      const Pair span = tree.span(node, x);
      if (span[0] > radius.possible()) return;
      inside = span[1] <= radius.certain();
    }
    if (inside && was_whole) return components.join(first, place);
    bool now_whole = true;
    if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      for_each_within(scratch, node.size(), radius.possible(), [&](Index i) {
        if (core[node.begin + i] == kNone) return;
        if (scratch[i] <= radius.certain())
          components.join(node.begin + i, place);
        else
          doubt(node, node.begin + i, scratch[i]);
      });
      for (Index other = node.end - 1; !was_whole && now_whole && other > first; --other)
        now_whole = core[other] == kNone || components.joined(first, other);
    } else {
      for (const Node child : {node.child(true), node.child(false)})
        link(child, place, last, x, scratch, inside, doubt);
      for (const Node child : {node.child(false), node.child(true)}) {
        const int32_t other = first_core[child.id];
        now_whole = now_whole && (other == kNone || (is_whole(child) && components.joined(first, other)));
      }
    }
    if (now_whole && !was_whole) whole[node.id].store(true, std::memory_order_relaxed);
  }
};

using Arrows = std::set<std::pair<int64_t, int64_t>>;

// An arrow is a link that may hold one way only. In order, each cluster absorbs all that it can reach.
void follow(const Arrows& arrows, int64_t* labels, Index rows) {
  std::vector<int64_t> merged(*std::max_element(labels, labels + rows) + 1, -1), open;
  for (int64_t first = 0, next = 0; first < Index(merged.size()); ++first) {
    if (merged[first] >= 0) continue;
    for (open = {first}; !open.empty();) {
      const int64_t from = open.back();
      open.pop_back();
      if (merged[from] >= 0) continue;
      merged[from] = next;
      for (auto at = arrows.lower_bound({from, 0}); at != arrows.end() && at->first == from; ++at)
        open.push_back(at->second);
    }
    ++next;
  }
  for (Index row = 0; row < rows; ++row)
    if (labels[row] >= 0) labels[row] = merged[labels[row]];
}

void label_core_rows(Team& team, Linker& linker, const bool* core, int64_t* labels) {
  const Tree& tree = linker.tree;
  std::vector<int32_t> places(tree.rows);
  std::vector<std::atomic<bool>> in_doubt(tree.rows);
  for (Index place = 0; place < tree.rows; ++place) {
    places[tree.row_at(place)] = place;
    linker.core[place] = core[tree.row_at(place)] ? place : kNone;
  }
  summarise(tree, tree.root(), linker.core, linker.first_core, lesser);
  for_each_row(team, tree, [&](Node, Index place, const double* x, double* scratch) {
    if (linker.core[place] == kNone) return;
    // A pair has one distance, so the later row of the two answers for both.
    linker.link(tree.root(), place, place, x, scratch, false, [&](Node, Index other, double) {
      if (!linker.components.joined(place, other)) in_doubt[place] = in_doubt[other] = true;
    });
  });
  linker.components.label(core, [&](Index row) { return places[row]; }, labels);
  if (std::ranges::none_of(in_doubt, [](bool doubted) { return doubted; })) return;

  Arrows arrows;
  std::mutex guard;
  for_each_row(team, tree, [&](Node, Index place, const double* x, double* scratch) {
    if (!in_doubt[place]) return;
    Arrows own;
    linker.link(tree.root(), place, tree.rows - 1, x, scratch, false,
                [&](Node leaf, Index other, double reduced) {
                  const std::pair arrow{labels[tree.row_at(place)], labels[tree.row_at(other)]};
                  if (arrow.first != arrow.second && !own.contains(arrow) &&
                      linker.radius.finds(reduced, tree.span(leaf, x)))
                    own.insert(arrow);
                });
    const std::lock_guard lock(guard);
    arrows.merge(own);
  });
  follow(arrows, labels, tree.rows);
}

struct Adopter {
  const Tree& tree;
  const Radius radius;
  std::vector<int32_t> of_rows, of_nodes;  // a core row's label, and a node's lowest; else kNone

  // Lowers `label` to that of any core row in the node that would find x, whose leaf is `home`.
  void lower(Node node, Node home, const double* x, double* scratch, int32_t& label) const {
    if (of_nodes[node.id] >= label || tree.span(node, x)[0] > radius.possible()) return;
    if (!tree.is_leaf(node)) {
      for (const bool right : {false, true}) lower(node.child(right), home, x, scratch, label);
      return;
    }
    tree.to_leaf(node, x, scratch);
    for_each_within(scratch, node.size(), radius.possible(), [&](Index i) {
      const Index place = node.begin + i;
      if (scratch[i] <= radius.certain() ||
          radius.finds(scratch[i], tree.span(home, tree.point(tree.row_at(place)))))
        label = lesser(label, of_rows[place]);
    });
  }
};

void tree_clusters(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p, In<bool> core,
                   double radius, Out<int64_t> labels, int threads) {
  Tree tree(X, order, bounds, p);
  require_shape(core, "core", tree.rows);
  require_shape(labels, "labels", tree.rows);
  Team team(threads);
  tree.require_every_row();
  tree.pack(team);
  Linker linker{tree,
                Radius(tree.norm, radius),
                std::vector<int32_t>(tree.rows),
                std::vector<int32_t>(tree.nodes()),
                std::vector<std::atomic<bool>>(tree.nodes()),
                Components(tree.rows)};
  label_core_rows(team, linker, core.data(), labels.data());

  Adopter adopter{tree, linker.radius, std::move(linker.core), std::move(linker.first_core)};
  for (Index place = 0; place < tree.rows; ++place)
    if (adopter.of_rows[place] != kNone) adopter.of_rows[place] = labels.data()[tree.row_at(place)];
  summarise(tree, tree.root(), adopter.of_rows, adopter.of_nodes, lesser);
  for_each_row(team, tree, [&](Node leaf, Index place, const double* x, double* scratch) {
    if (adopter.of_rows[place] != kNone) return;
    int32_t label = kNone;
    outwards(tree, leaf, [&](Node node) { adopter.lower(node, leaf, x, scratch, label); });
    if (label != kNone) labels.data()[tree.row_at(place)] = label;
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "tree_weight_within", tree_weight_within);
  define(module, "tree_clusters", tree_clusters);
});

}  // namespace
}  // namespace uxl
