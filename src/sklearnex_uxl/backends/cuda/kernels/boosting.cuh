// What the kernels of histogram boosting share. The bins lie by feature, with the training rows first.
// The structs are those of growing.py.
#pragma once

#include "prelude.cuh"

constexpr int kMostBins = 256;

// A row's gradient and hessian.
struct alignas(8) Derivatives {
  float gradient, hessian;
};

struct Sums {
  double gradient, hessian;
  Index count;

  DEVICE Sums operator-(const Sums& part) const {
    return {gradient - part.gradient, hessian - part.hessian, count - part.count};
  }
};

struct Split {
  double gain;  // -1 if there is none
  Sums left;
  Index feature, bin, missing_left;
  unsigned categories[kMostBins / 32];
};

struct Node {
  Sums sums;
  double value, lower, upper;  // its children's values must lie in this range
  Index start, depth;          // its rows start there, in the lists for odd or for even depths
  Index children;              // the left one's place, or zero
  Index histogram;
  Split split;
};

struct Feature {
  Index bins, has_missing, is_categorical, monotonic;
};

struct Table {
  const Byte* bins;
  const Feature* features;
  Index rows, training_rows, width, missing_bin;

  DEVICE const Byte* column(Index feature) const { return bins + feature * rows; }

  // `missing_left` may have been set by the counts, since a feature without missing values has none to send.
  DEVICE bool goes_left(const Split& split, Index row) const {
    const int bin = column(split.feature)[row];
    if (bin == missing_bin) return split.missing_left;
    return features[split.feature].is_categorical ? split.categories[bin / 32] >> bin % 32 & 1
                                                  : bin <= split.bin;
  }
};

// `Rules` of operations/histograms.py.
struct Rules {
  Index max_leaves, max_depth, min_leaf;
  double min_hessian, l2;
  Index in_two_sums, missing_first;
};

DEVICE double value_of(const Sums& sums, const Node& parent, double l2) {
  const double value = -sums.gradient / (sums.hessian + l2 + 1e-15);
  return value < parent.lower ? parent.lower : value > parent.upper ? parent.upper : value;
}
