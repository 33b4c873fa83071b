// Each drawn column's values are read in the rows' present order, and sorted or partitioned together with
// the row numbers. One pass then adds the rows up, and lists the cuts.
#include "trees/ordered_splitter.hpp"

namespace uxl::trees {
namespace {

constexpr Index kRowsPerTask = 1 << 13;

void replace_missing(const Segment& rows, bool go_left) {
  const float stand_in = go_left ? -kAboveAll : kAboveAll;
  for (Index i = 0; i < rows.count; ++i)
    rows.values[i] = std::isnan(rows.values[i]) ? stand_in : rows.values[i];
}

// Each missing row among the first `present` changes places with the last row that is not missing.
void move_missing_last(const Segment& rows, Index present) {
  Index last = rows.count;
  for (Index i = 0; i < present; i += kBlock) {
    const Floats block = load(rows.values + i);
    for_each_bit(~lanes_at_least(block, block) & first_lanes(present - i), [&](int lane) {
      while (std::isnan(rows.values[--last])) continue;
      rows.values[i + lane] = rows.values[last], std::swap(rows.ids[i + lane], rows.ids[last]);
    });
  }
  std::fill(rows.values + present, rows.values + rows.count, kAboveAll);
}

}  // namespace

void OrderedSplitter::start(const std::vector<Column>& columns, const Problem& problem, Introsort sort,
                            Index rows, Index count, uint32_t seed, bool shares_nodes) {
  columns_ = columns.data();
  prepare(problem, sort, rows, columns.size(), count, seed, shares_nodes);
}

UXL_INLINE OrderedSplitter::Extent OrderedSplitter::read(const Column& column, const Segment& rows,
                                                         Team* team) const {
  const auto gather = [rows, source = column.source, stride = column.stride](Index begin, Index end, int) {
    Index i = begin;
    for (; end - begin >= 32 && i + 8 <= end; i += 8) {
      float read[8];
      UXL_UNROLL for (int k = 0; k < 8; ++k) read[k] = source[rows.ids[i + k] * stride];
      std::copy_n(read, 8, rows.values + i);
    }
    for (; i < end; ++i) rows.values[i] = source[rows.ids[i] * stride];
  };
  team&& rows.count >= 4 * kRowsPerTask ? team->for_ranges(rows.count, kRowsPerTask, gather)
                                        : gather(0, rows.count, 0);
  Extent extent{kAboveAll, -kAboveAll, 0};
  if (rows.count < 16) {
    for (Index i = 0; i < rows.count; ++i) {
      const float value = rows.values[i];
      extent = {min(extent.low, value), max(extent.high, value), extent.missing + std::isnan(value)};
    }
  } else {
    Floats low = splat(extent.low), high = splat(extent.high);
    const auto take = [&](Index at, int seen) {
      const Floats block = load(rows.values + at);
      low = min(low, block), high = max(high, block);
      extent.missing += count_lanes((lanes_at_least(block, block) ^ kAllLanes) >> seen);
    };
    Index i = 0;
    for (; i + kBlock < rows.count; i += kBlock) take(i, 0);
    take(rows.count - kBlock, i + kBlock - rows.count);
    extent.low = fold(low, kLeast), extent.high = fold(high, kGreatest);
  }
  if ((extent.missing && !column.allow_nan) || extent.low == -kAboveAll || extent.high == kAboveAll)
    throw NotFinite();
  return extent;
}

// The missing rows are last. They are tried on the right, and then on the left, where they stay.
template <class Side>
UXL_INLINE void OrderedSplitter::try_sorted(const Segment& rows, Index missing, float resolution,
                                            uint32_t feature) {
  for (bool missing_left = false;; missing_left = true) {
    Side side(*problem_, totals_, side_.data());
    const Index first = std::max(problem_->min_leaf, missing_left * missing + 1);
    scan(side, rows, 0, first, rows.count + 1 - problem_->min_leaf, resolution, 2 * feature + missing_left);
    if (!missing || missing_left) return;
    std::rotate(rows.ids, rows.ids + rows.count - missing, rows.ids + rows.count);
    std::copy_backward(rows.values, rows.values + rows.count - missing, rows.values + rows.count);
    std::fill_n(rows.values, missing, -kAboveAll);
  }
}

template <class Side>
UXL_INLINE void OrderedSplitter::try_random(const Segment& rows, const Extent& extent, uint32_t feature) {
  auto [threshold, missing_left] = draws_.split(extent.low, extent.high, extent.missing);
  // Where the only values are zeros, the threshold has the first one's sign.
  if (extent.low == extent.high) threshold = *std::find(rows.values, rows.values + rows.count, extent.low);
  if (extent.missing) replace_missing(rows, missing_left);
  const float cut = round_down(threshold);
  left_count_ = sorter_.partition(rows, cut);
  if (std::min(left_count_, rows.count - left_count_) < problem_->min_leaf) return;
  Side side(*problem_, totals_, side_.data());
  advance(side, rows.ids, rows.count, 0, left_count_);
  list_random(side, threshold, 2 * feature + missing_left);
}

template <class Side>
__attribute__((noinline)) bool OrderedSplitter::divide_by(const Watch& watch, const Range& node,
                                                          Index& constants, Division& division,
                                                          double* totals) {
  const Problem& problem = *problem_;
  const Segment rows{values_.data(), ids_.data() + node.start, node.count};
  Team* const team = shares_nodes_ ? &watch.team : nullptr;
  list_totals(node.summary.weight, node.totals);
  cuts_.enter(problem, totals_);
  uint32_t last_feature = 0;
  draws_.features(constants, [&](uint32_t feature) __attribute__((always_inline)) {
    if (rows.count >= kFewestWatched) watch.check();
    const Column& column = columns_[last_feature = feature];
    const Extent extent = read(column, rows, team);
    const Index present = rows.count - extent.missing;
    const bool varies = extent.missing ? present > 0 : extent.high > extent.low + column.resolution;
    if (problem.at_random) {
      if (varies) try_random<Side>(rows, extent, feature);
      return varies;
    }
    if (extent.missing) move_missing_last(rows, present);
    // Values that are too close to split are sorted all the same. A shallow limit shuffles even equal ones.
    if (extent.low < extent.high || (sort_.natural_log && present == 2))
      sorter_.sort(rows.part(0, present), sort_, team);
    if (varies) try_sorted<Side>(rows, extent.missing, column.resolution, feature);
    return varies;
  });
  settle();
  if (!cuts_.has_best()) return false;

  const OrderedCuts::Place best = cuts_.best;
  const Index missing = read(columns_[best.feature()], rows, team).missing;
  if (missing) replace_missing(rows, best.missing_left());
  division.feature = best.feature();
  division.threshold =
      problem.at_random ? threshold_ : best.value / 2.0 + least_above(rows, best.value) / 2.0;
  const bool is_in_place = problem.at_random && best.feature() == last_feature;
  const Index left_count = division.left_count =
      is_in_place ? left_count_ : sorter_.partition(rows, best.value);
  division.missing_left = missing ? best.missing_left() : 2 * left_count > rows.count;

  Side side(problem, totals_, side_.data());
  advance(side, rows.ids, rows.count, 0, left_count);
  division.children[0] = summarise(rows.part(0, left_count), totals);
  division.children[1] = summarise(rows.part(left_count, rows.count), totals + problem.channels());
  finish(node, side, division);
  return true;
}

bool OrderedSplitter::divide(const Watch& watch, const Range& node, Index& constants, Division& division,
                             double* totals) {
  return with_side([&]<class Side>() { return divide_by<Side>(watch, node, constants, division, totals); });
}

}  // namespace uxl::trees
