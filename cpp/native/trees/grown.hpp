// A grown tree, as a list for each field, in the order of its nodes' numbers. It is held while the caller's
// records are written, so it leaves out what can be derived, and takes about a third of their bytes.
#pragma once

#include "runtime/module.hpp"
#include "runtime/team.hpp"
#include "trees/nodes.hpp"
#include "trees/problem.hpp"

namespace uxl::trees {

class Grown {
 public:
  // Needs the GIL. `Y` is the array of the problem's targets, which is kept.
  void keep(In<double, 2> Y) { Y_ = std::move(Y); }

  // Room that is never touched costs nothing, and spares the copies that growing would make.
  void start(const Problem& problem, Index likely_size) {
    channels_ = problem.channels(), depth_ = 0, is_whole = false;
    is_weighted_ = problem.weights, is_best_first_ = problem.max_leaves > 0;
    is_sparse_ = problem.classes > kMostDenseClasses, is_regression_ = !problem.classifies();
    const auto empty = [](auto& list, Index room) {
      list.clear(), list.reserve(std::min<Index>(room, 1 << 25));
    };
    empty(impurities_, likely_size), empty(counts_, likely_size), empty(splits_, likely_size / 2);
    empty(weights_, is_weighted_ * likely_size), empty(indices_, likely_size);
    empty(values_, likely_size * (is_sparse_ ? kMostDenseClasses : channels_));
  }

  // `row` is one of the node's rows.
  void add(const Range& node, uint32_t row) {
    const double weight = node.summary.weight;
    impurities_.push_back(node.summary.impurity), counts_.push_back(node.count);
    if (is_weighted_) weights_.push_back(weight);
    depth_ = std::max(depth_, node.depth);
    if (is_one_target(node.count)) return indices_.push_back(row);
    for (Index c = 0; c < channels_; ++c) {
      if (is_sparse_ && node.totals[c] == 0) continue;
      if (is_sparse_) indices_.push_back(c);
      values_.push_back(node.totals[c] / weight);
    }
    if (is_sparse_) indices_.push_back(kEndOfNode);
  }

  // Gives the last node a split, and returns the split's number.
  uint32_t split(const Division& division) {
    counts_.back() |= kHasSplit;
    splits_.push_back({division.threshold, uint32_t(2 * division.feature + division.missing_left), 0});
    return splits_.size() - 1;
  }

  // Makes the last node a split's right child. Until then its node is a leaf, though with the split's flags.
  void attach(uint32_t split) { splits_[split].right = size() - 1; }

  Index size() const { return counts_.size(); }
  Index depth() const { return depth_; }

  // Writes the kind of record that fills `bytes`, and returns the depth.
  Index write(Out<uint8_t> bytes, Out<double, 2> values) const {
    require(is_whole, "no tree has been grown");
    require_aligned(values);
    require_shape(values, "values", size(), channels_);
    const bool is_wide = bytes.size() == size() * sizeof(WideNode);
    require_shape(bytes, "nodes", size() * (is_wide ? sizeof(WideNode) : sizeof(Node)));
    const Team team(1);
    is_wide ? write_nodes<WideNode>(bytes.data()) : write_nodes<Node>(bytes.data());
    write_values(values.data());
    return depth_;
  }

  bool is_whole = false;

 private:
  static constexpr Index kMostDenseClasses = 4;
  static constexpr uint32_t kHasSplit = 1u << 31, kEndOfNode = UINT32_MAX;

  struct Split {
    double threshold;
    uint32_t choice;  // twice the column, plus one if missing values go left
    uint32_t right;
  };

  bool is_one_target(Index count) const { return is_regression_ && count == 1; }
  uint32_t count(Index node) const { return counts_[node] & ~kHasSplit; }
  double weight(Index node) const { return is_weighted_ ? weights_[node] : count(node); }

  template <class Record>
  void write_nodes(uint8_t* to) const {
    const Split* split = splits_.data();
    for (Index number = 0; number < size(); ++number, to += sizeof(Record)) {
      const bool has_split = counts_[number] & kHasSplit;
      Record node{};
      node.left = node.right = -1, node.feature = -2, node.threshold = -2;
      node.impurity = impurities_[number], node.rows = count(number), node.weight = weight(number);
      node.missing_left = has_split && split->choice % 2;
      if constexpr (std::is_same_v<Record, WideNode>)
        node.kind = has_split ? WideNode::kNumeric : WideNode::kNoSplit;
      if (has_split && split->right) {
        node.left = is_best_first_ ? split->right - 1 : number + 1, node.right = split->right;
        node.feature = split->choice / 2, node.threshold = split->threshold;
      }
      std::memcpy(to, &node, sizeof node);
      split += has_split;
    }
  }

  void write_values(double* to) const {
    const double* value = values_.data();
    const uint32_t* index = indices_.data();
    if (is_sparse_) std::fill_n(to, size() * channels_, 0);
    for (Index number = 0; number < size(); ++number, to += channels_) {
      if (is_one_target(count(number))) {
        const double *y = Y_.data() + *index++ * channels_, w = weight(number);
        for (Index c = 0; c < channels_; ++c) to[c] = (0.0 + w * y[c]) / w;  // rounded as a sum of one term
      } else if (is_sparse_) {
        for (uint32_t c; (c = *index++) != kEndOfNode;) to[c] = *value++;
      } else {
        for (Index c = 0; c < channels_; ++c) to[c] = *value++;
      }
    }
  }

  In<double, 2> Y_;
  std::vector<double> impurities_, weights_, values_;
  // `indices_` has the channel of each sparse value, or the row that stands for a node's values.
  std::vector<uint32_t> counts_, indices_;
  std::vector<Split> splits_;
  Index channels_ = 0, depth_ = 0;
  bool is_weighted_ = false, is_best_first_ = false, is_sparse_ = false, is_regression_ = false;
};

}  // namespace uxl::trees
