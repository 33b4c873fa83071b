// What a search for a split is given, and what it returns.
#pragma once

#include <cmath>

#include "runtime/team.hpp"
#include "trees/codes.hpp"

namespace uxl::trees {

enum class Criterion { kGini, kEntropy, kSquaredError, kFriedman };

// scikit-learn squares a node's mean with pow. GCC and Clang make a product of that, but Microsoft's compiler
// calls its library, whose last bit can differ. That bit decides whether a node is pure.
inline double square_as_stock(double mean) {
#if defined(_WIN32)
  const volatile double two = 2;
  return std::pow(mean, two);
#else
  return mean * mean;
#endif
}

// `Rules` of _operations/trees.py, with the targets: row-major, and class numbers in a classification.
struct Problem {
  Criterion criterion;
  bool at_random, side_first;
  Index max_features, max_depth, max_leaves, min_split, min_leaf;
  double min_weight, min_decrease;
  const double *Y, *weights;  // null weights are all one
  Index outputs, classes;

  bool classifies() const { return criterion <= Criterion::kEntropy; }
  Index channels() const { return outputs * classes; }
};

struct Summary {
  double weight, impurity;
  double squares;  // the weighted sum of squared targets
};

// What lets a long node stop: Ctrl-C on this thread, or a failure on another that shares the columns.
struct Watch {
  Team& team;
  const std::atomic<bool>& abandoned;

  void check() const {
    team.checkpoint();
    if (abandoned) throw std::runtime_error("the fit was abandoned");
  }
};

// A node that is to be split, as a range of a splitter's rows.
struct Range {
  Index start, count, depth;
  Summary summary;
  const double* totals;
};

// A split that was made. The last two describe each side as the split's improvement counts it, which with
// rounded sums is not quite the child's own summary.
struct Division {
  Index feature, left_count;
  double threshold;
  bool missing_left;
  Summary children[2];
  double weights[2], sums[2];
};

// A node's rows, in the order of X. `y` is the first output, and `totals` has a weighted sum for each
// channel, which is an output of a regression or a class of an output.
struct Rows {
  const uint32_t* ids;
  const double *w, *y;
  Index count;
  const double* totals = nullptr;
  Summary summary = {};
  double reach = 0;  // the furthest that `y` lies from its mean, where a search needs it
};

// The codes of a node's rows in one column.
struct Keys {
  const Code* codes;
  Code lowest, highest;
  bool are_floats;

  Index span() const { return Index(highest) - lowest + 1; }
};

// Rows whose codes are at most `code` go left. The score is the number that scikit-learn compares, by
// the same arithmetic, so that equal sums break ties alike.
struct Cut {
  double score = -kInfinity<double>;
  Code code = 0;
};

using Pair = VectorOf<double, 2>::type;

// The first `count` values of a buffer, which are zero if every user leaves them so.
template <class T>
class Zeros {
 public:
  T* get(Index count) {
    if (count > Index(values_.size())) values_.resize(count);
    return values_.data();
  }

 private:
  std::vector<T> values_;
};

}  // namespace uxl::trees
