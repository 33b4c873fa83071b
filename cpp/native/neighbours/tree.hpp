// A view of a kd-tree in scikit-learn's layout: node i has the children 2i + 1 and 2i + 2, which halve its
// range of `order`, and a box in bounds[lower or upper][i]. Leaves are read as blocks, [column][row].
#pragma once

#include "neighbours/norm.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {

struct Node {
  Index id, begin, end;

  Index size() const { return end - begin; }
  Node child(bool right) const {
    const Index middle = begin + size() / 2;
    return right ? Node{2 * id + 2, middle, end} : Node{2 * id + 1, begin, middle};
  }
};

inline Node node_at(Index id, Index rows) {
  return id == 0 ? Node{0, 0, rows} : node_at((id - 1) / 2, rows).child(id % 2 == 0);
}

inline void require_tree_shape(Index rows, Index nodes) {
  require(rows <= INT32_MAX && nodes >= 1 && std::has_single_bit(size_t(nodes + 1)) && nodes / 2 < rows,
          "the tree is not complete, or has more leaves than rows");
}

class Tree {
 public:
  // A ball tree's `bounds` have one side, which holds its centres.
  Tree(const In<double, 2>& X, const In<int64_t>& order, const In<double, 3>& bounds, double p,
       Index sides = 2)
      : norm(p),
        rows(X.shape(0)),
        cols(X.shape(1)),
        data_(X.data()),
        order_(order.data()),
        lower_(bounds.data()),
        upper_(lower_ + bounds.shape(1) * cols),
        leaves_(bounds.shape(1) / 2 + 1) {
    require_shape(order, "order", rows);
    require_shape(bounds, "bounds", sides, bounds.shape(1), cols);
    require_tree_shape(rows, bounds.shape(1));
    stride_ = round_up(ceil_div(rows, leaves_), kLanes<double>);
  }

  const Norm norm;
  const Index rows, cols;

  Node root() const { return {0, 0, rows}; }
  Index leaves() const { return leaves_; }
  Index nodes() const { return 2 * leaves_ - 1; }
  Index stride() const { return stride_; }
  bool is_leaf(Node node) const { return node.id >= leaves_ - 1; }
  Node leaf(Index number) const { return node_at(leaves_ - 1 + number, rows); }
  Index number(Node leaf) const { return leaf.id - (leaves_ - 1); }
  const double* point(Index row) const { return data_ + row * cols; }
  const double* centre(Index id) const { return lower_ + id * cols; }

  Index row_at(Index place) const {
    require(uint64_t(order_[place]) < uint64_t(rows), "the tree's order is damaged");
    return order_[place];
  }

  // For a kernel that writes a result for each row of `order`, and must leave none out.
  void require_every_row() const {
    std::vector<bool> seen(rows);
    for (Index place = 0; place < rows; ++place) seen[row_at(place)] = true;
    require(std::count(seen.begin(), seen.end(), true) == rows, "the tree's order is damaged");
  }

  // The reduced distances from a point to the boxes of a node's two children.
  Pair to_children(Node node, const double* x) const {
    const double *lower = lower_ + (2 * node.id + 1) * cols, *upper = upper_ + (2 * node.id + 1) * cols;
    return norm.with([&](auto add) {
      Pair sums{};
      for (Index c = 0; c < cols; ++c) {
        const Pair below = Pair{lower[c], lower[cols + c]} - x[c],
                   above = x[c] - Pair{upper[c], upper[cols + c]};
        sums = add(sums, max(max(below, above), Pair{}));
      }
      return sums;
    });
  }

  // The reduced distances from a point to the nearest and the furthest point of a node's box.
  Pair span(Node node, const double* x) const {
    const double *lower = lower_ + node.id * cols, *upper = upper_ + node.id * cols;
    return norm.with([&](auto add) {
      Pair sums{};
      for (Index c = 0; c < cols; ++c) {
        const Pair below = Pair{lower[c], upper[c]} - x[c], above = x[c] - Pair{upper[c], lower[c]};
        sums = add(sums, max(max(below, above), Pair{}));
      }
      return sums;
    });
  }

  // Checks the arguments of a nearest search.
  void require_lists(const In<double, 2>& queries, const Out<double, 2>& reduced,
                     const Out<int64_t, 2>& found, const Out<bool>& tied) const {
    const Index count = queries.shape(0), k = found.shape(1);
    require(k >= 1 && k <= rows && count <= INT32_MAX, "k or the number of queries is out of range");
    require_shape(queries, "queries", count, cols);
    require_shape(reduced, "reduced", count, k);
    require_shape(found, "rows", count, k);
    require_shape(tied, "tied", count);
  }

  // A query reads several leaves.
  bool repays_packing(Index queries) const { return 8 * queries > leaves_; }

  // Copies every leaf to its block, for a call that will visit most of them.
  void pack(Team& team) {
    blocks_.reserve(leaves_ * stride_ * cols);
    team.for_ranges(leaves_, grain_for(8 * stride_ * cols, 1), [&](Index begin, Index end, int) {
      for (Index number = begin; number < end; ++number) fill(leaf(number), block(leaf(number)));
    });
  }
  double* block(Node leaf) const { return blocks_.data() + number(leaf) * stride_ * cols; }

  Index scratch_size() const { return stride_ * (cols + 1); }

  // Writes the reduced distances from a point to a leaf's rows at the start of `scratch`.
  void to_leaf(Node leaf, const double* x, double* scratch) const {
    if (!blocks_.data()) fill(leaf, scratch + stride_);
    norm.to_block(x, blocks_.data() ? block(leaf) : scratch + stride_, stride_, leaf.size(), cols, scratch);
  }

 private:
  void fill(Node leaf, double* block) const {
    for (Index place = leaf.begin; place < leaf.end; ++place) __builtin_prefetch(point(row_at(place)));
    for (Index r = 0; r < stride_; ++r) {
      const double* x = point(row_at(std::min(leaf.begin + r, leaf.end - 1)));
      for (Index c = 0; c < cols; ++c) block[c * stride_ + r] = x[c];
    }
  }

  const double* data_;
  const int64_t* order_;
  const double *lower_, *upper_;
  Index leaves_, stride_;
  Buffer<double> blocks_;
};

// A radius in reduced form. scikit-learn tests a row before taking the root and a box after, and the two
// limits differ in their last digits. That decides the fate of points exactly a radius apart.
struct Radius {
  double for_rows, for_boxes;

  Radius(const Norm& norm, double radius) : for_rows(norm.reduce(radius)), for_boxes(for_rows) {
    require(radius >= 0, "the radius must not be negative");
    const auto inside = [&](double reduced) { return std::pow(reduced, 1 / norm.p()) <= radius; };
    for (int step = 0; norm.has_root() && step < 256; ++step) {
      const double next = std::nextafter(for_boxes, kInfinity<double>);
      if (!inside(for_boxes))
        for_boxes = std::nextafter(for_boxes, 0);
      else if (inside(next))
        for_boxes = next;
      else
        break;
    }
  }

  // Between these two, whether a row is found depends on its leaf, and so on which of a pair is the query.
  double certain() const { return std::min(for_rows, for_boxes); }
  double possible() const { return std::max(for_rows, for_boxes); }

  // Whether a query finds a row at this reduced distance, given its span to the row's leaf.
  bool finds(double reduced, Pair span) const {
    return span[1] <= for_boxes || (span[0] <= for_boxes && reduced <= for_rows);
  }
};

}  // namespace uxl
