// The merges so far, and from them the distance that SciPy would hold for any two clusters under Ward's
// method. That takes its updates again, from the points up, so it is asked only for ties. Nodes are numbered
// as formed.
#pragma once

#include "hierarchy/scipy_distances.hpp"

namespace uxl {

class Dendrogram {
 public:
  // `twins` has, for each point, the first that equals it.
  Dendrogram(Team& team, const double* X, Index rows, Index cols, const int64_t* twins)
      : team_(team), X_(X), rows_(rows), cols_(cols), known_(std::bit_ceil(size_t(8 * rows))) {
    for (Index row = 0; row < rows; ++row) nodes_.push_back({-1, -1, int32_t(twins[row]), 1, 0});
  }

  double work = 0;  // in multiplications

  // `x` is the child that had the lower place. Returns the new node.
  int32_t join(int32_t x, int32_t y) {
    const bool is_one_point = are_twins(x, y);
    nodes_.push_back({x, y, is_one_point ? nodes_[x].twin : -1, nodes_[x].size + nodes_[y].size,
                      is_one_point ? 0 : kUnknown});
    return nodes_.size() - 1;
  }

  bool are_twins(int32_t u, int32_t v) const {
    return nodes_[u].twin >= 0 && nodes_[u].twin == nodes_[v].twin;
  }

  double height(int32_t node) {
    Node& own = nodes_[node];
    return own.height = own.height == kUnknown ? distance(own.x, own.y) : own.height;
  }

  // A tree may be as deep as it has points, so the recursion has a stack of its own.
  double distance(int32_t first, int32_t second) {
    steps_.push_back({first, second, false});
    for (Index done = 1; !steps_.empty(); ++done, work += 8) {
      if (done % (1 << 16) == 0) team_.checkpoint();
      const Step step = steps_.back();
      steps_.pop_back();
      step.has_parts ? combine(step) : expand(step);
    }
    return pop();
  }

 private:
  static constexpr double kUnknown = -1;

  struct Node {
    int32_t x, y, twin;  // a cluster of unequal points has no twin
    double size, height;
  };
  struct Step {
    int32_t u, v;
    bool has_parts;
  };
  struct Known {
    int32_t u = -1, v = -1;
    double value;
  };

  Known& slot(int32_t u, int32_t v) {
    return known_[((uint64_t(u) << 32 | v) * 0x9e3779b97f4a7c15 >> 32) & (known_.size() - 1)];
  }

  double pop() {
    const double value = values_.back();
    values_.pop_back();
    return value;
  }

  // The later of two clusters got its distance to the other from those of its children.
  void expand(Step step) {
    if (are_twins(step.u, step.v)) return values_.push_back(0);
    const auto plain = [&](int32_t node) { return node < rows_ ? nodes_[node].twin : node; };
    const int32_t u = std::max(plain(step.u), plain(step.v)), v = std::min(plain(step.u), plain(step.v));
    Known& known = slot(u, v);
    if (known.u == u && known.v == v) return values_.push_back(known.value);
    if (u < rows_) {
      work += cols_;
      known = {u, v, scipy_euclidean(X_ + u * cols_, X_ + v * cols_, cols_)};
      return values_.push_back(known.value);
    }
    const Node& node = nodes_[u];
    steps_.insert(steps_.end(), {{u, v, true}, {node.x, v, false}, {node.y, v, false}});
    if (node.height == kUnknown)
      steps_.push_back({node.x, node.y, false});
    else
      values_.push_back(node.height);
  }

  void combine(Step step) {
    Node& node = nodes_[step.u];
    const double to_x = pop(), to_y = pop();
    node.height = pop();
    values_.push_back(
        ward_update(to_x, to_y, node.height, nodes_[node.x].size, nodes_[node.y].size, nodes_[step.v].size));
    slot(step.u, step.v) = {step.u, step.v, values_.back()};
  }

  Team& team_;
  const double* X_;
  const Index rows_, cols_;
  std::vector<Node> nodes_;
  std::vector<Known> known_;
  std::vector<Step> steps_;
  std::vector<double> values_;
};

}  // namespace uxl
