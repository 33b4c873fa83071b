// A nearest search for large batches, on wide nodes: the boxes several levels down, in one sweep.
// It meets rows in an order of its own, so it gives up where a tie decides a place.
// A wide node's boxes lie as [column][lower or upper][box].
#pragma once

#include "neighbours/neighbourhoods.hpp"
#include "neighbours/tree.hpp"

namespace uxl {

constexpr int kChildren = std::max(8, 2 * kLanes<double>);

class WideNodes {
 public:
  // `bounds` is the tree's.
  WideNodes(Team& team, const Tree& tree, const double* bounds) : tree_(tree), starts_(tree.leaves()) {
    for (Index boxes = tree.leaves(); levels_.empty() || boxes > 1; boxes /= kChildren) {
      top_boxes_ = boxes;
      double* level = levels_.emplace_back(round_up(boxes, kChildren) * 2 * tree.cols).data();
      team.for_ranges(round_up(boxes, kChildren), 64 * kChildren, [&](Index begin, Index end, int) {
        for (Index box = begin; box < end; ++box) {
          double* to = level + box / kChildren * size() + box % kChildren;
          for (Index c = 0; c < 2 * tree.cols; ++c) {
            const Index node = c % 2 * tree.nodes() + boxes - 1 + box;
            to[c * kChildren] = box < boxes ? bounds[node * tree.cols + c / 2] : 0;
          }
        }
      });
    }
    find_starts(tree.root());
  }

  // Level 0 holds the leaves. Box i of any other covers wide node i of the level below.
  int top() const { return int(levels_.size()) - 1; }

  // Only the top node may have fewer boxes than lanes. Its other lanes are padding.
  Index boxes(int level) const { return level == top() ? top_boxes_ : kChildren; }

  Node leaf(Index number) const {
    const Index end = number + 1 < tree_.leaves() ? starts_[number + 1] : tree_.rows;
    return {tree_.leaves() - 1 + number, starts_[number], end};
  }

  // The reduced distances from a point to a wide node's boxes.
  void measure(int level, Index number, const double* x, double* gaps) const {
    constexpr int kWidth = kLanes<double>;
    const double* boxes = levels_[level].data() + number * size();
    tree_.norm.with([&](auto add) {
      Vec<double> sums[kChildren / kWidth] = {};
      for (Index c = 0; c < tree_.cols; ++c, boxes += 2 * kChildren) {
        UXL_UNROLL for (int i = 0; i < kChildren; i += kWidth) {
          const Vec<double> nearest = max(min(splat(x[c]), load(boxes + kChildren + i)), load(boxes + i));
          sums[i / kWidth] = add(sums[i / kWidth], nearest - x[c]);
        }
      }
      UXL_UNROLL for (int i = 0; i < kChildren; i += kWidth) store(gaps + i, sums[i / kWidth]);
    });
  }

 private:
  Index size() const { return 2 * kChildren * tree_.cols; }

  void find_starts(Node node) {
    if (!tree_.is_leaf(node)) return find_starts(node.child(false)), find_starts(node.child(true));
    starts_[tree_.number(node)] = node.begin;
  }

  const Tree& tree_;
  std::vector<int32_t> starts_;
  std::vector<Buffer<double>> levels_;
  Index top_boxes_ = 0;
};

class WideSearch {
  static constexpr int kWidth = kLanes<double>;

 public:
  // Each row that is met shifts the whole list of the nearest, so beyond this a heap is faster.
  static constexpr Index kMostNeighbours = 12 * kWidth - 1;

  WideSearch(const Tree& tree, const WideNodes& wide, Index k, double* scratch)
      : tree_(tree), nodes_(wide), k_(k), kept_(round_up(k + 1, kWidth)), scratch_(scratch) {}

  // Returns false, and writes nothing, if any two of the k rows and the next are equally far.
  bool find(const double* x, Neighbour* found) {
    x_ = x;
    reduced_[-1] = -1, places_[-1] = 0;
    std::fill_n(reduced_, kept_, kInfinity<double>);
    std::fill_n(places_, kept_, 0);
    visit(nodes_.top(), 0);
    for (Index i = 0; i < k_; ++i)
      if (!(reduced_[i] < reduced_[i + 1])) return false;
    for (Index i = 0; i < k_; ++i) found[i] = {reduced_[i], tree_.row_at(places_[i])};
    return true;
  }

 private:
  // A bit for each of `count` values, at most 64, that would take one of the k places or be the first to
  // tie for the last. Whole vectors are read.
  uint64_t contenders(const double* values, Index count) const {
    const Vec<double> last = splat(reduced_[k_ - 1]), next = splat(reduced_[k_]);
    uint64_t bits = 0;
    for (Index i = 0; i < count; i += kWidth)
      bits |= uint64_t(lanes_at_least(last, load(values + i)) & ~lanes_at_least(load(values + i), next)) << i;
    return bits & ~uint64_t(0) >> (64 - count);
  }

  // Puts a row in its place in the sorted list, without a branch.
  void insert(double reduced, int64_t place) {
    for (Index i = kept_ - kWidth; i >= 0; i -= kWidth) {
      const Vec<double> own = load(reduced_ + i), before = load(reduced_ + i - 1);
      const Vec<int64_t> arriving = reduced < before ? load(places_ + i - 1) : splat(place);
      store(places_ + i, reduced < own ? arriving : load(places_ + i));
      store(reduced_ + i, min(own, max(before, splat(reduced))));
    }
  }

  void scan(Node leaf) {
    tree_.to_leaf(leaf, x_, scratch_);
    for (Index first = 0; first < leaf.size(); first += 64) {
      uint64_t bits = contenders(scratch_ + first, std::min<Index>(64, leaf.size() - first));
      for (; bits; bits &= bits - 1) {
        const Index i = first + std::countr_zero(bits);
        insert(scratch_[i], leaf.begin + i);
      }
    }
  }

  // Moves bit i to bit i ^ home. In that order a box is followed by its sibling, and then by its cousins.
  static unsigned around(unsigned bits, int home) {
    constexpr unsigned kLower[] = {0x5555, 0x3333, 0x0f0f, 0x00ff};
    UXL_UNROLL for (int digit = 0; digit < 4; ++digit) {
      const int shift = home & 1 << digit;
      bits = (bits & kLower[digit]) << shift | (bits & ~kLower[digit]) >> shift;
    }
    return bits;
  }

  void visit(int level, Index number) {
    double gaps[kChildren];
    nodes_.measure(level, number, x_, gaps);
    unsigned open = contenders(gaps, nodes_.boxes(level));
    if (!open) return;
    int home = std::countr_zero(open);
    for_each_bit(open, [&](int box) { home = gaps[box] < gaps[home] ? box : home; });
    for (; open; open &= contenders(gaps, kChildren)) {
      const int box = std::countr_zero(around(open, home)) ^ home;
      open &= ~(1u << box);
      level ? visit(level - 1, number * kChildren + box) : scan(nodes_.leaf(number * kChildren + box));
    }
  }

  const Tree& tree_;
  const WideNodes& nodes_;
  const Index k_, kept_;
  double* const scratch_;
  const double* x_ = nullptr;
  // The list's first place has one before it, which nothing passes.
  alignas(kVectorBytes) double reduced_store_[kWidth + kMostNeighbours + 1];
  alignas(kVectorBytes) int64_t places_store_[kWidth + kMostNeighbours + 1];
  double* const reduced_ = reduced_store_ + kWidth;
  int64_t* const places_ = places_store_ + kWidth;
};

}  // namespace uxl
