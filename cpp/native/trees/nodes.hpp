// The node records of _operations/trees.py, byte for byte, so that trees are read where they lie.
#pragma once

#include <cstdint>

namespace uxl::trees {

// NODE. Rows are rounded to float32 before they are compared.
struct Node {
  using Real = float;
  int64_t left, right, feature;
  double threshold, impurity;
  int64_t rows;
  double weight;
  uint8_t missing_left, padding[7];

  bool is_leaf() const { return left == -1; }
  bool is_categorical() const { return false; }
};

// WIDE_NODE. Only numeric splits are walked.
struct WideNode {
  using Real = float;
  static constexpr int8_t kNoSplit = -1, kNumeric = 0;
  int64_t left, right, feature;
  double threshold;
  uint32_t categories[8];
  double impurity;
  int64_t rows;
  double weight;
  uint8_t missing_left;
  int8_t kind;
  uint8_t padding[6];

  bool is_leaf() const { return left == -1; }
  bool is_categorical() const { return false; }
};

// BOOSTED_NODE.
struct __attribute__((packed)) BoostedNode {
  using Real = double;
  double value;
  uint32_t rows;
  int64_t feature;
  double threshold;
  uint8_t missing_left;
  uint32_t left, right;
  double gain;
  uint32_t depth;
  uint8_t leaf, bin, categorical;
  uint32_t category_set;

  bool is_leaf() const { return leaf; }
  bool is_categorical() const { return categorical; }
};

static_assert(sizeof(Node) == 64 && sizeof(WideNode) == 96 && sizeof(BoostedNode) == 56);

}  // namespace uxl::trees
