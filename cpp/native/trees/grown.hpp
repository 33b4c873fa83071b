// A grown tree, in the order of its nodes' numbers. It is kept in two thirds of the bytes that the caller's
// records take, since both are held while it is written out.
#pragma once

#include "runtime/module.hpp"
#include "runtime/team.hpp"
#include "trees/nodes.hpp"
#include "trees/problem.hpp"

namespace uxl::trees {

class Grown {
 public:
  // Without children it is a leaf, though it keeps the flags of a split that was found.
  struct Knot {
    double impurity, weight, threshold;
    uint32_t count, children[2];
    uint32_t feature : 30, missing_left : 1, has_split : 1;
  };

  // Room that is never touched costs nothing, and spares the copies that growing would make.
  void start(Index likely_size, Index channels) {
    knots_.clear(), values_.clear();
    channels_ = channels, depth_ = 0, is_whole = false;
    knots_.reserve(likely_size);
    values_.reserve(std::min<Index>(likely_size * channels + kAhead, 1 << 25));
  }

  // Returns the node's number.
  uint32_t add(const Summary& summary, const double* totals, uint32_t count, Index depth) {
    const size_t number = knots_.size(), at = number * channels_;
    if (values_.size() < at + channels_) values_.resize(at + channels_ + kAhead);
    for (Index c = 0; c < channels_; ++c) values_[at + c] = totals[c] / summary.weight;
    Knot& knot = knots_.emplace_back();
    __builtin_prefetch(&knot + 16, 1);
    knot.impurity = summary.impurity, knot.weight = summary.weight, knot.count = count;
    depth_ = std::max(depth_, depth);
    return number;
  }

  Knot& operator[](uint32_t number) { return knots_[number]; }
  Index size() const { return knots_.size(); }
  Index depth() const { return depth_; }

  // Writes the kind of record that fills `bytes`, and returns the depth.
  Index write(Out<uint8_t> bytes, Out<double, 2> values) const {
    require(is_whole, "no tree has been grown");
    require_aligned(values);
    require_shape(values, "values", size(), channels_);
    bytes.size() == knots_.size() * sizeof(WideNode) ? write_as<WideNode>(bytes, values.data())
                                                     : write_as<Node>(bytes, values.data());
    return depth_;
  }

  bool is_whole = false;

 private:
  static constexpr Index kAhead = 4096;

  template <class Record>
  void write_as(const Out<uint8_t>& bytes, double* values) const {
    require_shape(bytes, "nodes", size() * sizeof(Record));
    const Team team(1);
    uint8_t* to = bytes.data();
    for (const Knot& knot : knots_) {
      Record node{};
      node.left = node.right = -1, node.feature = -2, node.threshold = -2;
      node.impurity = knot.impurity, node.rows = knot.count, node.weight = knot.weight;
      node.missing_left = knot.missing_left;
      if constexpr (std::is_same_v<Record, WideNode>)
        node.kind = knot.has_split ? WideNode::kNumeric : WideNode::kNoSplit;
      if (knot.children[0]) {
        node.left = knot.children[0], node.right = knot.children[1];
        node.feature = knot.feature, node.threshold = knot.threshold;
      }
      std::memcpy(to, &node, sizeof node);
      to += sizeof node;
    }
    std::copy_n(values_.data(), size() * channels_, values);
  }

  std::vector<Knot> knots_;
  std::vector<double> values_;
  Index channels_ = 0, depth_ = 0;
};

}  // namespace uxl::trees
