// Three ways to find the leaves that a block of rows reaches. Walking a tree where it lies checks each
// step. The other two repack it first, and refuse any tree whose soundness that does not show.
#pragma once

#include <span>
#include <string>

#include "trees/codes.hpp"
#include "trees/nodes.hpp"
#include "trees/walks.hpp"

namespace uxl::trees {

constexpr Index kSetWords = 8;  // a set of categories has 256 bits

template <class Record>
struct Tree {
  using Real = typename Record::Real;
  const Record* nodes;
  Index count;
  const uint32_t *sets = nullptr, *known = nullptr;  // by a node's number for it, and by column
  Index set_count = 0;
  const double* values = nullptr;  // `width` for each node, if the leaves' should be fetched ahead
  Index width = 0;

  bool reads_within(const Record& node, Index columns) const {
    bool within = uint64_t(node.feature) < uint64_t(columns);
    if constexpr (std::is_same_v<Record, BoostedNode>)
      within &= !node.categorical || (known && node.category_set < set_count);
    if constexpr (std::is_same_v<Record, WideNode>) within &= node.kind == WideNode::kNumeric;
    return within;
  }

  UXL_INLINE bool goes_right(const Record& node, Real x) const {
    if constexpr (std::is_same_v<Record, BoostedNode>) {
      if (node.categorical) {
        if (!(x >= 0 && x < 32 * kSetWords)) return !node.missing_left;
        const auto holds = [category = unsigned(x)](const uint32_t* set) {
          return bool(set[category / 32] >> category % 32 & 1);
        };
        const bool left = holds(sets + node.category_set * kSetWords);
        return (!left) & (holds(known + node.feature * kSetWords) | !node.missing_left);
      }
    }
    return !(x <= node.threshold) & !((x != x) & (node.missing_left != 0));
  }

  static Real threshold_of(const Record& node) {
    return std::is_same_v<Real, float> ? round_down(node.threshold) : node.threshold;
  }
};

[[noreturn]] inline void damaged(Index tree, const char* fault) {
  throw std::invalid_argument("tree " + std::to_string(tree) + " is damaged: " + fault);
}

// Every row through each of the trees [first, last), kMostWalks walks at most. They take a step each
// in turn, so that their cache misses overlap. `leaves` gets the rows of one tree after another's.
template <class Record, class Real>
void walk_in_place(const Tree<Record>* trees, Index first, Index last, const Matrix<Real>& X,
                   int32_t* leaves) {
  struct Walk {
    const Tree<Record>* tree;
    const Real* row;
    int32_t at, slot;
  } walks[kMostWalks];
  Index active = 0, steps_left = 0;
  for (Index t = first; t < last; ++t) {
    steps_left = std::max(steps_left, trees[t].count);
    for (Index i = 0; i < X.rows; ++i, ++active) walks[active] = {trees + t, X.row(i), 0, int32_t(active)};
  }
  for (; active; --steps_left) {
    if (steps_left == 0) damaged(walks[0].tree - trees, "its nodes form a cycle");
    Index kept = 0;
    for (Index i = 0; i < active; ++i) {
      const Walk walk = walks[i];
      const Tree<Record>& tree = *walk.tree;
      const Record& node = tree.nodes[walk.at];
      if (node.is_leaf()) {
        leaves[walk.slot] = walk.at;
        continue;
      }
      if (!tree.reads_within(node, X.cols))
        damaged(walk.tree - trees, "a feature is out of range, or not numeric");
      const uint64_t left = node.left, right = node.right;
      if (std::max(left, right) >= uint64_t(tree.count))
        damaged(walk.tree - trees, "a child is out of range");
      const uint64_t next =
          left + ((right - left) & -uint64_t(tree.goes_right(node, walk.row[node.feature * X.col_stride])));
      __builtin_prefetch(tree.nodes + next);
      walks[kept++] = {walk.tree, walk.row, int32_t(next), walk.slot};
    }
    active = kept;
  }
}

// The inner nodes alone, in a quarter of the space. A child below zero is the complement of a leaf.
template <class Record>
class CompactTree {
  using Real = typename Record::Real;
  static constexpr uint32_t kMissingLeft = 1u << 31, kCategorical = 1u << 30, kFeature = kCategorical - 1;
  struct Step {
    Real threshold;  // or the number of a categorical node
    uint32_t feature;
    int32_t children[2];
  };

 public:
  // Goes backwards, so a child must come after its parent, which rules out a cycle.
  bool pack(const Tree<Record>& tree, Index columns, Buffer<int32_t>& scratch) {
    scratch.reserve(tree.count), steps_.reserve(tree.count);
    int32_t *places = scratch.data(), size = 0;
    uint32_t flags = 0;
    for (Index id = tree.count - 1; id >= 0; --id) {
      const Record& node = tree.nodes[id];
      __builtin_prefetch(tree.nodes + std::max<Index>(id - 32, 0));
      const bool leaf = node.is_leaf();
      const uint64_t later = tree.count - id - 1, left = node.left - uint64_t(id + 1),
                     right = node.right - uint64_t(id + 1);
      if (!leaf & !((std::max(left, right) < later) & int(tree.reads_within(node, columns)))) return false;
      const uint64_t inner = uint64_t(leaf) - 1;
      places[id] = (size & inner) | (~id & ~inner);
      const uint32_t feature =
          node.feature | (node.missing_left ? kMissingLeft : 0) | (node.is_categorical() ? kCategorical : 0);
      steps_[size] = {node.is_categorical() ? Real(id) : tree.threshold_of(node),
                      feature,
                      {places[id + ((left + 1) & inner)], places[id + ((right + 1) & inner)]}};
      flags |= feature & inner;
      size += !leaf;
    }
    root_ = places[0], has_categories_ = flags & kCategorical;
    return true;
  }

  // X is contiguous along a row, or else a copy, which is small.
  void walk(const Tree<Record>& tree, const Matrix<Real>& X, bool has_nan, int32_t* leaves) const {
    const auto run = [&](auto step_all) {
      Walks walks(X.rows, root_);
      while (walks.count) {
        step_all(walks);
        const auto arrivals = walks.drop_arrived();
        if (tree.values)
          for (const int32_t node : arrivals) __builtin_prefetch(tree.values + ~node * tree.width, 0, 2);
      }
      walks.write(leaves);
    };
    if constexpr (std::is_same_v<Real, float>)
      if (std::abs(X.row_stride) < kFeature / kMostWalks)
        return run([&](Walks& walks) { step_in_groups(X, walks); });
    const auto run_singly = [&](auto goes_right) {
      run([&, steps = steps_.data(), data = X.data, pitch = X.row_stride,
           across = X.col_stride](Walks& walks) {
        _Pragma("GCC unroll 4") for (Index i = 0; i < walks.count; ++i) {
          const Step& step = steps[walks.nodes[i]];
          walks.nodes[i] = step.children[goes_right(
              step, data[walks.rows[i] * pitch + (step.feature & kFeature) * across])];
        }
      });
    };
    if (!has_nan && !has_categories_)
      return run_singly([](const Step& step, Real x) { return !(x <= step.threshold); });
    run_singly([&](const Step& step, Real x) -> bool {
      if (step.feature & kCategorical) return tree.goes_right(tree.nodes[Index(step.threshold)], x);
      return !(x <= step.threshold) & !((x != x) & (step.feature >= kMissingLeft));
    });
  }

 private:
  UXL_INLINE void step_in_groups(const Matrix<float>& X, Walks& walks) const {
    const Step* steps = steps_.data();
    const float* data = X.data;
    const int32_t pitch = X.row_stride, across = X.col_stride;
    for (Index i = 0, count = walks.count; i < count; i += kGroup) {
      Group words[4];
      load_words(steps, walks.nodes + i, words);
      const auto [threshold, feature, left, right] = words;
      const FloatGroup x =
          load_each(data, Walks::group(walks.rows + i) * pitch + (feature & int32_t(kFeature)) * across);
      const Group next = (x <= FloatGroup(threshold)) | ((x != x) & (feature < 0)) ? left : right;
      std::memcpy(walks.nodes + i, &next, sizeof next);
    }
  }

  Buffer<Step> steps_;
  int32_t root_;
  bool has_categories_;
};

// A tree with no more leaves than a lane has bits. Every test is made, on vectors of rows, and a row
// that goes right loses the leaves on the left. The first leaf that remains is its own.
template <class Record>
class SmallTree {
  using Real = typename Record::Real;
  using Bits = Int<Real>;
  static constexpr int kVectors = 8;
  struct Test {
    Real threshold;
    Bits remaining;
    Index column;
  };
  struct CategoryTest {
    int64_t right[4];  // a bit for each category
    Bits remaining, missing_right;
    Index column;
  };

 public:
  static constexpr Index kMostLeaves = 8 * sizeof(Bits), kRows = kVectors * kLanes<Real>;

  bool pack(const Tree<Record>& tree, Index columns) {
    leaf_count_ = missing_right_ = 0, missing_left_ = kMostLeaves, category_count_ = 0;
    return add(tree, columns, 0, 0);
  }

  // `tile` has kRows values of one column after another's.
  void walk(const Real* tile, int32_t* leaves) const {
    Vec<Bits> remaining[kVectors];
    UXL_UNROLL for (auto& bits : remaining) bits = splat(Bits(-1));
    for (const Test* test = tests_; test < tests_ + missing_right_; ++test) {
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto right = !(load(tile + test->column * kRows + v * kLanes<Real>) <= test->threshold);
        remaining[v] = right ? remaining[v] & test->remaining : remaining[v];
      }
    }
    for (const Test* test = tests_ + missing_left_; test < tests_ + kMostLeaves; ++test) {
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto right = load(tile + test->column * kRows + v * kLanes<Real>) > test->threshold;
        remaining[v] = right ? remaining[v] & test->remaining : remaining[v];
      }
    }
    if constexpr (std::is_same_v<Record, BoostedNode>)
      for (const CategoryTest& test : std::span(category_tests_, category_count_)) {
        UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
          const auto right = goes_right(test, load(tile + test.column * kRows + v * kLanes<Real>));
          remaining[v] = right ? remaining[v] & test.remaining : remaining[v];
        }
      }
    Bits found[kRows];
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) store(found + v * kLanes<Real>, remaining[v]);
    _Pragma("GCC unroll 8") for (Index i = 0; i < kRows; ++i) leaves[i] = leaves_[__builtin_ctzll(found[i])];
  }

 private:
  static UXL_INLINE Vec<int64_t> goes_right(const CategoryTest& test, Vec<double> x) {
    using Narrow = typename VectorOf<int32_t, kLanes<double>>::type;
    const auto is_category = (x >= 0) & (x < 32.0 * kSetWords);
    const auto code =
        __builtin_convertvector(__builtin_convertvector(is_category ? x : 0, Narrow), Vec<int64_t>);
    const auto low = x < 64 ? splat(test.right[0]) : splat(test.right[1]);
    const auto high = x < 192 ? splat(test.right[2]) : splat(test.right[3]);
    return is_category ? (x < 128 ? low : high) >> (code & 63) & 1 : splat<int64_t>(test.missing_right);
  }

  void add_category_test(const Tree<Record>& tree, const BoostedNode& node, Bits remaining) {
    CategoryTest& test =
        category_tests_[category_count_++] = {{}, remaining, !node.missing_left, node.feature};
    const uint32_t *left = tree.sets + node.category_set * kSetWords,
                   *known = tree.known + node.feature * kSetWords;
    for (int word = 0; word < kSetWords; ++word)
      test.right[word / 2] |= uint64_t(~left[word] & (node.missing_left ? known[word] : ~0u))
                              << word % 2 * 32;
  }

  bool add(const Tree<Record>& tree, Index columns, uint64_t id, Index depth) {
    if (id >= uint64_t(tree.count) || depth == kMostLeaves || leaf_count_ == kMostLeaves) return false;
    const Record& node = tree.nodes[id];
    if (node.is_leaf()) return leaves_[leaf_count_++] = id, true;
    if (!tree.reads_within(node, columns) || (!node.is_categorical() && std::isnan(node.threshold)))
      return false;
    const Index first = leaf_count_;
    if (!add(tree, columns, node.left, depth + 1)) return false;
    const Index middle = leaf_count_;
    if (!add(tree, columns, node.right, depth + 1)) return false;
    const Bits remaining = ~((uint64_t(1) << middle) - (uint64_t(1) << first));
    if constexpr (std::is_same_v<Record, BoostedNode>)
      if (node.categorical) return add_category_test(tree, node, remaining), true;
    tests_[node.missing_left ? --missing_left_ : missing_right_++] = {tree.threshold_of(node), remaining,
                                                                      node.feature};
    return true;
  }

  Test tests_[kMostLeaves];  // those that send NaN right from the start, and the others from the end
  CategoryTest category_tests_[std::is_same_v<Record, BoostedNode> ? kMostLeaves : 1];
  int32_t leaves_[kMostLeaves];
  Index leaf_count_, missing_right_, missing_left_, category_count_;
};

}  // namespace uxl::trees
