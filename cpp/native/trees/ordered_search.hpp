// What the splitters that keep scikit-learn's order of rows share: one array of row numbers, in which a node
// is a range, the values of one column beside it, and the cuts that wait to be scored.
#pragma once

#include "trees/draws.hpp"
#include "trees/introsort.hpp"
#include "trees/ordered_cuts.hpp"

namespace uxl::trees {

constexpr float kAboveAll = kInfinity<float>;

// A bit for each of `count` rows, 32 at most, that lies far enough above the row before it to be split off.
UXL_INLINE uint32_t find_cuts(const float* values, Index count, float resolution) {
  uint32_t cuts = 0;
  if (count < 16) {  // these may just have been written one by one
    for (Index i = count - 1; i >= 0; --i) cuts += cuts + (values[i] > values[i - 1] + resolution);
    return cuts;
  }
  for (Index i = 0; i < count; i += kBlock)
    cuts |= lanes_below(load(values + i - 1) + resolution, load(values + i)) << i;
  return cuts & ~0u >> (32 - count);
}

inline float least_above(const Segment& rows, float cut) {
  Floats least = splat(kAboveAll);
  for (Index i = 0; i < rows.count; i += kBlock) {
    const Floats block = lane_numbers<int32_t>() < int32_t(rows.count - i) ? load(rows.values + i) : least;
    least = block > cut ? min(least, block) : least;
  }
  return fold(least, kLeast);
}

class OrderedSearch {
 public:
  Summary summarise_root(Index count, double* totals);
  uint32_t first_row(const Range& node) const { return ids_[node.start]; }

 protected:
  static constexpr Index kFewestWatched = 1 << 16;

  // `count` rows have weight.
  void prepare(const Problem& problem, Introsort sort, Index rows, Index columns, Index count, uint32_t seed,
               bool shares_nodes);
  Summary summarise(const Segment& rows, double* totals) const;
  void list_totals(double weight, const double* totals);

  // Calls `use` with the kind of side that the problem needs.
  template <class Use>
  UXL_INLINE bool with_side(Use use) const {
    const bool is_narrow = problem_->outputs == 1 && problem_->classes == 1 + problem_->classifies();
    if (problem_->classifies())
      return is_narrow ? use.template operator()<NarrowSide<2>>() : use.template operator()<WideSide<true>>();
    return is_narrow ? use.template operator()<NarrowSide<1>>() : use.template operator()<WideSide<false>>();
  }

  __attribute__((noinline)) void settle() {
    if (const Index best = cuts_.settle(); best >= 0 && problem_->at_random) threshold_ = thresholds_[best];
  }

  // Lists the cuts of sorted rows that leave from `first` to `end` rows, less one, on the left. The side
  // holds the `previous` rows before, and as many as are returned afterwards.
  template <class Side>
  UXL_INLINE Index scan(Side& side, const Segment& rows, Index previous, Index first, Index end,
                        float resolution, uint32_t choice) {
    const auto [values, ids, count] = rows;
    double* const table = cuts_.table();
    const Index pitch = cuts_.pitch, capacity = cuts_.capacity;
    Index size = cuts_.size;
    for (; first < end; first += 32) {
      uint32_t cuts = find_cuts(values + first, std::min<Index>(end - first, 32), resolution);
      if (!cuts) continue;
      Index at = first + std::countr_zero(cuts);
      cuts >>= at - first;
      advance(side, ids, count, std::exchange(previous, at), at);
      // From cut to cut the rows are added without a branch, which is wasted in the rare case of a long last
      // jump.
      for (;; side.add(ids[at++])) {
        const Index is_cut = cuts & 1;
        if (((at - previous) & -is_cut) > count - at) [[unlikely]]
          advance(side, ids, count, previous, at);
        if (side.channels() <= 3 || is_cut) {
          OrderedCuts::put(table, pitch, size, side);
          cuts_.places[size] = {values[at - 1], choice};
        }
        previous += (at - previous) & -is_cut, size += is_cut;
        if (size == capacity) [[unlikely]]
          cuts_.size = std::exchange(size, 0), settle();
        if (!(cuts >>= 1)) break;
      }
    }
    cuts_.size = size;
    return previous;
  }

  template <class Side>
  UXL_INLINE void list_random(const Side& side, double threshold, uint32_t choice) {
    OrderedCuts::put(cuts_.table(), cuts_.pitch, cuts_.size, side);
    cuts_.places[cuts_.size] = {round_down(threshold), choice}, thresholds_[cuts_.size] = threshold;
    if (++cuts_.size == cuts_.capacity) settle();
  }

  // A child's totals were added afresh, but its impurity comes from this node's sums and the left `side`.
  template <class Side>
  UXL_INLINE void finish(const Range& node, const Side& side, Division& division) const {
    const double left_squares = division.children[0].squares;
    const auto describe = [&](int child, double weight, double squares, auto sum) {
      division.children[child].impurity = impurity(problem_->criterion, totals_, weight, squares, sum);
      division.weights[child] = weight, division.sums[child] = 0;
      for (Index c = 0; c < side.channels(); ++c) division.sums[child] += sum(c);
    };
    describe(0, side.weight(), left_squares, [&](Index c) { return side.sum(c); });
    describe(1, totals_.weight - side.weight(), node.summary.squares - left_squares,
             [&](Index c) { return totals_.sums[c] - side.sum(c); });
  }

  const Problem* problem_;
  Introsort sort_;
  bool shares_nodes_;
  Draws draws_;
  RowSorter sorter_;
  Buffer<uint32_t> ids_, ends_, places_;
  Buffer<float> values_;
  Buffer<double> listed_, side_;
  Totals totals_;
  OrderedCuts cuts_;
  // Random cuts only: the thresholds of the waiting ones, the best one's, and the last one's rows on the
  // left.
  Buffer<double> thresholds_;
  double threshold_;
  Index left_count_;
};

}  // namespace uxl::trees
