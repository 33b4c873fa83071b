// Where sums are rounded, their order decides ties, so each drawn column exchanges its rows with those at the
// ends of the node, as in scikit-learn. Otherwise its entries are laid out in a copy, and only a split moves.
#include "trees/sparse_splitter.hpp"

namespace uxl::trees {
namespace {

constexpr size_t kMostWaiting = 8;
// Presorting takes 32 bytes for an entry of X, and a node needs some entries to repay waking the threads.
constexpr Index kMostPresorted = 1 << 20, kFewestPresorted = 1 << 12;

// Writes item(i) for each i below `count`, 64 at most, that is chosen. All are tested before any is written,
// since on many machines a load waits for the address of every earlier store.
template <class Item, class IsChosen>
UXL_INLINE Index list_chosen(Index count, uint32_t* to, Item item, IsChosen is_chosen) {
  uint64_t chosen = 0;
  _Pragma("GCC unroll 4") for (Index i = count - 1; i >= 0; --i) chosen += chosen + is_chosen(i);
  const Index size = std::popcount(chosen);
  for (Index i = 0; i < size; ++i, chosen &= chosen - 1) to[i] = item(std::countr_zero(chosen));
  return size;
}

}  // namespace

void SparseSplitter::start(const SparseColumns& X, const Problem& problem, Rules rules, Index rows,
                           Index count, uint32_t seed, bool shares_nodes) {
  knows_root_ = knows_root_ && rules.sort == sort_;
  X_ = &X, resolution_ = rules.resolution, in_order_ = rules.in_order, mark_ = UINT8_MAX;
  prepare(problem, rules.sort, rows, X.width, count, seed, shares_nodes);
  place_of_.reserve(rows), rising_.reserve(count + kSlack), found_.reserve(count + kSlack),
      laid_rows_.reserve(count), marks_.reserve(X.width);
  if (!in_order_) unmoved_.reserve(count + kSlack);
  if (count < rows) std::fill_n(place_of_.data(), rows, UINT32_MAX);
  for (Index at = 0; at < count; ++at) place_of_[rising_[at] = ids_[at]] = at;
}

// Most columns of a wide matrix are empty in a small node, and its rows tell which in fewer steps.
void SparseSplitter::mark_columns() {
  const SparseColumns& X = *X_;
  const double per_draw = 48 + std::min<double>(X.entries() / X.width, 4 * count_);
  is_marked_ =
      X.row_starts.data() && double(count_) * X.entries() / X.height < problem_->max_features * per_draw;
  if (!is_marked_) return;
  if (++mark_ > UINT8_MAX) std::fill_n(marks_.data(), X.width, 0), mark_ = 1;
  uint8_t* __restrict marks = marks_.data();
  const uint8_t mark = mark_;
  for (const uint32_t *row = &rising_[start_], *end = row + count_; row < end; ++row) {
    const int32_t *column = &X.row_columns[X.row_starts[*row]],
                  *last = &X.row_columns[X.row_starts[*row + 1]];
    _Pragma("GCC unroll 4") for (; column < last; ++column) marks[*column] = mark;
  }
}

// Lists the places of the node's entries in a column, and counts them. Given `rows`, which are those of all
// entries in some order, it scans the column. Otherwise it looks up each of the node's rows.
UXL_INLINE Index SparseSplitter::find_entries(Index feature, const int32_t* rows,
                                              uint32_t* __restrict found) const {
  const SparseColumns& X = *X_;
  const uint32_t start = start_,
                 count = count_, *const own = &rising_[start], *const place_of = place_of_.data();
  Index size = 0, first = X.starts[feature];
  const Index last = X.starts[feature + 1];
  if (rows && last - first <= 24) {
    for (Index k = first; k < last; ++k) found[size] = k, size += place_of[rows[k]] - start < count;
  } else if (rows) {
    for (Index k = first; k < last; k += 64)
      size += list_chosen(
          std::min<Index>(last - k, 64), found + size, [=](Index i) { return k + i; },
          [=](Index i) { return place_of[rows[k + i]] - start < count; });
  } else if (X.first_words[feature] >= 0) {
    const SparseColumns::Word* words = &X.words[X.first_words[feature]];
    for (Index top = 0; top < count; top += 64) {
      uint32_t places[64];
      size += list_chosen(
          std::min<Index>(count - top, 64), found + size, [&](Index i) { return places[i]; },
          [&](Index i) {
            const auto [present, before] = words[own[top + i] / 32];
            const uint32_t bit = own[top + i] % 32;
            return places[i] = before + std::popcount(present & ((1u << bit) - 1)), present >> bit & 1;
          });
    }
  } else {
    for (Index i = 0; i < count; ++i) {
      Index at = first;
      for (Index length = last - first; length > 1; length -= length / 2)
        at += length / 2 & -Index(uint32_t(X.rows[at + length / 2]) <= own[i]);
      found[size] = at, size += uint32_t(X.rows[at]) == own[i];
    }
  }
  return size;
}

// Whether reading the whole column is quicker than looking up the node's rows.
UXL_INLINE bool SparseSplitter::scans(Index feature, bool can_be_sorted) const {
  const size_t length = X_->length(feature);
  return length <=
         count_ * size_t(X_->first_words[feature] >= 0 ? 2 + 8 * can_be_sorted : 4 * std::bit_width(length));
}

// Turns the `size` entries that were found into their `places` among `rows`, and writes their values there.
// Each one's row and place are listed first, so that an exchange waits for no chain of loads.
UXL_INLINE SparseSplitter::Laid SparseSplitter::list_places(Index feature, const Segment& rows, Index size,
                                                            uint32_t* __restrict places,
                                                            uint32_t* __restrict laid_rows) const {
  const float* const from = X_->values;
  const int32_t* const rows_of = X_->rows;
  float* const values = rows.values;
  Index negatives = 0, positives = rows.count;
  const auto list = [&](auto place_for) {
    for (Index i = 0, laid = 0; i < size; ++i) {
      const float value = from[places[i]];
      const uint32_t row = rows_of[places[i]];
      if (value != 0) laid_rows[laid] = row, values[places[laid++] = place_for(value)] = value;
    }
  };
  if (X_->is_positive[feature]) {
    list([&](float) { return --positives; });
  } else {
    list([&](float value) {
      const Index is_positive = value > 0;
      positives -= is_positive, negatives += 1 - is_positive;
      return (negatives - 1) ^ (((negatives - 1) ^ positives) & -is_positive);
    });
  }
  return {rows, negatives, positives, false};
}

// Rows are exchanged only for the sake of those that are not laid.
UXL_INLINE void SparseSplitter::exchange(const uint32_t* __restrict laid_rows,
                                         const uint32_t* __restrict places, Index laid) {
  const uint32_t start = start_, count = count_;
  uint32_t *const ids = &ids_[start], *const place_of = place_of_.data();
  for (Index i = 0; laid < count && i < laid; ++i) {
    const uint32_t vacated = place_of[laid_rows[i]], other = ids[places[i]];
    ids[vacated - start] = other, place_of[other] = vacated;
  }
}

// With `moves`, the places of the laid rows are left for `note_places`.
SparseSplitter::Laid SparseSplitter::lay(Index feature, bool moves) {
  const SparseColumns& X = *X_;
  const bool can_be_sorted = !moves && X.sorted_rows.data(), is_scanned = scans(feature, can_be_sorted);
  const bool is_sorted = is_scanned && can_be_sorted;
  const int32_t* const rows = is_sorted ? X.sorted_rows.data() : X.rows;
  uint32_t *const found = found_.data(), *const ids = moves ? &ids_[start_] : unmoved_.data();
  float* const values = values_.data();
  const Index size = find_entries(feature, is_scanned ? rows : nullptr, found);
  if (!is_sorted) {
    uint32_t* const laid_rows = laid_rows_.data();
    const Laid laid = list_places(feature, {values, ids, count_}, size, found, laid_rows);
    if (moves) exchange(laid_rows, found, laid.size());
    for (Index i = 0, end = laid.size(); i < end; ++i) ids[found[i]] = laid_rows[i];
    return laid;
  }
  const float* const from = X.sorted_values.data();
  Index low = 0, positives = count_;
  for (; low < size && from[found[low]] < 0; ++low)
    ids[low] = rows[found[low]], values[low] = from[found[low]];
  for (Index high = size; high-- > low && from[found[high]] > 0;)
    ids[--positives] = rows[found[high]], values[positives] = from[found[high]];
  return {{values, ids, count_}, low, positives, true};
}

// How a column's entries are laid and sorted depends only on which rows the node has. So where every column
// will be drawn, all threads can do that beforehand.
const SparseSplitter::Presorted* SparseSplitter::presort(Team& team) {
  const SparseColumns& X = *X_;
  const bool is_root = count_ == X.height;
  if (!in_order_ || problem_->at_random || problem_->max_features < X.width || X.entries() > kMostPresorted ||
      count_ * X.entries() < kFewestPresorted * X.height || (team.size() == 1 && !is_root))
    return nullptr;
  Presorted& to = is_root ? of_root_ : of_node_;
  if (is_root && knows_root_) return &to;
  // Where most columns have an entry in the node, marking them would save nothing.
  if (count_ * X.entries() < 64 * X.width * X.height && !is_root) mark_columns();
  for (Buffer<uint32_t>* each : {&to.rows, &to.places, &to.sorted_rows}) each->reserve(X.entries());
  to.sorted_values.reserve(X.entries()), to.sizes.reserve(X.width), to.negatives.reserve(X.width);
  presorters_.resize(std::max<size_t>(presorters_.size(), team.size()));
  team.for_ranges(X.width, ceil_div(X.width, 256), [&](Index begin, Index end, int slot) {
    auto& [ids, found, values, sorter] = presorters_[slot];
    ids.reserve(count_ + kSlack), found.reserve(count_ + kSlack), values.reserve(count_ + kSlack);
    for (Index j = begin; j < end; ++j) {
      if (is_marked_ && marks_[j] != mark_) continue;
      const Index first = X.starts[j],
                  size = find_entries(j, scans(j, false) ? X.rows : nullptr, found.data());
      const Laid laid =
          list_places(j, {values.data(), ids.data(), count_}, size, found.data(), to.rows.data() + first);
      to.sizes[j] = laid.size(), to.negatives[j] = laid.negatives;
      for (Index i = 0; i < laid.size(); ++i) ids[to.places[first + i] = found[i]] = to.rows[first + i];
      Index at = first;
      for (const Segment& part : {laid.below(), laid.above()}) {
        if (part.count > 1) sorter.sort(part, sort_, nullptr);
        std::copy_n(part.ids, part.count, to.sorted_rows.data() + at);
        std::copy_n(part.values, part.count, to.sorted_values.data() + at), at += part.count;
      }
    }
  });
  knows_root_ |= is_root;
  return &to;
}

SparseSplitter::Laid SparseSplitter::lay_presorted(const Presorted& presorted, Index feature) {
  const Index size = presorted.sizes[feature], negatives = presorted.negatives[feature];
  const Laid laid{{values_.data(), &ids_[start_], count_}, negatives, count_ - size + negatives, true};
  Index at = X_->starts[feature];
  exchange(presorted.rows.data() + at, presorted.places.data() + at, size);
  for (const Segment& part : {laid.below(), laid.above()}) {
    std::copy_n(presorted.sorted_rows.data() + at, part.count, part.ids);
    std::copy_n(presorted.sorted_values.data() + at, part.count, part.values), at += part.count;
  }
  return laid;
}

UXL_INLINE void SparseSplitter::note_places(const Laid& laid) {
  uint32_t* const place_of = place_of_.data();
  const uint32_t start = start_, *const ids = laid.rows.ids;
  for (Index i = 0, end = laid.negatives; i < end; ++i) place_of[ids[i]] = start + i;
  for (Index i = laid.positives, end = laid.rows.count; i < end; ++i) place_of[ids[i]] = start + i;
}

// Returns the number of rows on the left.
Index SparseSplitter::partition(const Laid& laid, double threshold, bool moves) {
  const Segment part = threshold < 0 ? laid.below() : laid.above();
  Index left_count = threshold < 0 ? 0 : laid.positives;
  if (threshold != 0 && part.count) left_count += sorter_.partition(part, round_down(threshold));
  if (moves) note_places(laid);
  return left_count;
}

void SparseSplitter::keep_rising(Index left_count) {
  uint32_t *const own = &rising_[start_], *const right = found_.data();
  const uint32_t middle = start_ + left_count, *const place_of = place_of_.data();
  Index lefts = 0, rights = 0;
  for (Index top = 0; top < count_; top += kBlock) {
    const Index size = std::min<Index>(count_ - top, kBlock);
    unsigned on_left = 0;
    for (Index i = size - 1; i >= 0; --i) on_left += on_left + (place_of[own[top + i]] < middle);
    const Ids rows = load(own + top);
    const int taken = count_lanes(on_left);
    store_first(own + lefts, compress(rows, on_left), taken),
        store(right + rights, compress(rows, on_left ^ kAllLanes));
    lefts += taken, rights += size - taken;
  }
  std::copy_n(right, rights, own + lefts);
}

// Sums that are not rounded give the larger child by subtraction.
void SparseSplitter::summarise_children(const Range& node, const Segment& rows, Division& division,
                                        double* totals) const {
  const Index channels = problem_->channels(), small = 2 * division.left_count > rows.count,
              large = 1 - small;
  const Segment parts[] = {rows.part(0, division.left_count), rows.part(division.left_count, rows.count)};
  const Summary& own = division.children[small] = summarise(parts[small], totals + small * channels);
  if (in_order_) return void(division.children[large] = summarise(parts[large], totals + large * channels));
  division.children[large] = {node.summary.weight - own.weight, 0, node.summary.squares - own.squares};
  for (Index c = 0; c < channels; ++c)
    totals[large * channels + c] = node.totals[c] - totals[small * channels + c];
}

// Gives an empty side the first `count` rows, which end outside the zeros. A copy lacks the zeros' rows.
template <class Side>
UXL_INLINE void SparseSplitter::fill_left(Side& side, const Laid& laid, Index count) const {
  const Index all = laid.rows.count;
  if (in_order_) return advance(side, laid.rows.ids, all, 0, count);
  if (count > laid.negatives) side.fill();
  for (Index i = count > laid.negatives ? count : all; i < all; ++i) side.add(laid.rows.ids[i], -1);
  for (Index i = 0; count <= laid.negatives && i < count; ++i) side.add(laid.rows.ids[i]);
}

// Whether no cut of a column's sorted positive values can beat the best so far, by Gini's impurity. Sums of
// squares are updated as rows move, so this costs little beside listing every class for every cut.
bool SparseSplitter::falls_short(const Laid& laid) {
  const double *const Y = problem_->Y, *const weights = problem_->weights, all = totals_.weight;
  const double bar = cuts_.best_score() + all * (1 - 1e-9);
  double* const moved = side_.data();
  std::fill_n(moved, problem_->classes, 0);
  double right = 0, right_squares = 0, left_squares = class_squares_, lead = -1;
  for (Index i = laid.rows.count - 1; i >= std::max<Index>(laid.positives, 1); --i) {
    const uint32_t row = laid.rows.ids[i];
    const Index own = Index(Y[row]);
    const double weight = weights ? weights[row] : 1, before = moved[own],
                 after = moved[own] = before + weight;
    const double change = weight * (before + after), left = all - (right += weight);
    right_squares += change, left_squares += change - 2 * weight * class_totals_[own];
    lead = std::max(lead, left_squares * right + right_squares * left - bar * left * right);
  }
  return lead < 0;
}

// Both return whether the column varies.
template <class Side>
UXL_INLINE bool SparseSplitter::try_sorted(const Laid& laid, uint32_t feature, Team* team) {
  const auto [values, ids, count] = laid.rows;
  if (!laid.is_sorted && laid.negatives > 1) sorter_.sort(laid.below(), sort_, team);
  if (!laid.is_sorted && count - laid.positives > 1) sorter_.sort(laid.above(), sort_, team);
  if (in_order_) note_places(laid);
  if (laid.has_zeros()) values[laid.negatives] = values[laid.positives - 1] = 0;
  if (!(values[count - 1] > values[0] + resolution_)) return false;
  const bool is_bounded = class_totals_ && laid.negatives == 0;
  if (is_bounded && cuts_.has_best() && falls_short(laid)) return true;
  const Index min_leaf = problem_->min_leaf, end = count + 1 - min_leaf;
  Side side(*problem_, totals_, side_.data());
  Index previous = 0;
  for (const bool is_above : {false, true}) {
    const Index first = std::max(min_leaf, is_above ? std::max(laid.positives, laid.negatives + 1) : 0);
    const Index last = is_above ? end : std::min(end, laid.negatives + 1);
    if (first >= last) continue;
    if (is_above && !in_order_) fill_left(side, laid, previous = first);
    // A side is never filled from the end of rows that seem to have none.
    const Segment rows{values, ids, is_above || in_order_ ? count : PTRDIFF_MAX};
    previous = scan(side, rows, previous, first, last, resolution_, 2 * feature);
  }
  if (class_totals_ && cuts_.size) settle();
  return true;
}

template <class Side>
UXL_INLINE bool SparseSplitter::try_random(const Laid& laid, uint32_t feature) {
  const auto [values, ids, count] = laid.rows;
  float low = laid.has_zeros() ? 0 : values[0], high = low;
  for (const Segment& part : {laid.below(), laid.above()})
    for (Index i = 0; i < part.count; ++i) low = min(low, part.values[i]), high = max(high, part.values[i]);
  if (!(high > low + resolution_)) {
    if (in_order_) note_places(laid);
    return false;
  }
  const double threshold = draws_.split(low, high, false).first;
  left_count_ = partition(laid, threshold, in_order_);
  if (std::min(left_count_, count - left_count_) < problem_->min_leaf) return true;
  Side side(*problem_, totals_, side_.data());
  fill_left(side, laid, left_count_);
  list_random(side, threshold, 2 * feature);
  return true;
}

template <class Side>
__attribute__((noinline)) bool SparseSplitter::divide_by(const Watch& watch, const Range& node,
                                                         Index& constants, Division& division,
                                                         double* totals) {
  const Problem& problem = *problem_;
  Team* const team = shares_nodes_ ? &watch.team : nullptr;
  start_ = node.start, count_ = node.count;
  list_totals(node.summary.weight, node.totals);
  cuts_.enter(problem, totals_);
  is_marked_ = false;
  const Presorted* const presorted = team ? presort(*team) : nullptr;
  if (!presorted) mark_columns();
  const bool counts_classes = !in_order_ && problem.criterion == Criterion::kGini && problem.outputs == 1;
  class_totals_ = counts_classes ? node.totals : nullptr;
  class_squares_ = std::inner_product(node.totals, node.totals + problem.classes, node.totals, 0.0);
  uint32_t last_feature = 0;
  Index unwatched = 0;
  const auto try_column = [&](uint32_t feature) __attribute__((noinline)) {
    if ((unwatched += X_->length(feature)) > 16 * kFewestWatched) watch.check(), unwatched = 0;
    const Laid laid = presorted ? lay_presorted(*presorted, feature) : lay(feature, in_order_);
    if (laid.positives - laid.negatives == laid.rows.count) return false;
    return problem.at_random ? try_random<Side>(laid, feature) : try_sorted<Side>(laid, feature, team);
  };
  const uint8_t *const marks = is_marked_ ? marks_.data() : nullptr, mark = mark_;
  // Columns are drawn at random, so their entries are far away. One that is sure to vary waits while they
  // come.
  uint32_t waiting[kMostWaiting];
  size_t first = 0, end = 0;
  const auto try_waiting = [&](size_t kept) {
    while (end - first > kept) try_column(waiting[first++ % kMostWaiting]);
  };
  const uint8_t* const lengths = X_->plain_lengths.data();
  const uint32_t shorter = marks && !problem.at_random ? std::min<uint32_t>(count_, UINT8_MAX) : 0;
  draws_.features(constants, [&](uint32_t feature) __attribute__((always_inline)) {
    last_feature = feature;
    if (marks && marks[feature] != mark) return false;
    if (lengths[feature] >= shorter) return try_waiting(0), try_column(feature);
    __builtin_prefetch(X_->starts + (waiting[end++ % kMostWaiting] = feature));
    if (end - first > 2) X_->fetch(waiting[(end - 3) % kMostWaiting], !in_order_);
    return try_waiting(kMostWaiting - 1), true;
  });
  try_waiting(0);
  settle();
  if (!cuts_.has_best()) return false;

  const Segment rows{values_.data(), ids_.data() + node.start, node.count};
  const OrderedCuts::Place best = cuts_.best;
  division.feature = best.feature(), division.threshold = threshold_, division.left_count = left_count_;
  if (!(in_order_ && problem.at_random && best.feature() == last_feature)) {
    const Laid laid = lay(best.feature(), true);
    if (!problem.at_random) {
      float next = std::min(least_above(laid.below(), best.value), least_above(laid.above(), best.value));
      if (laid.has_zeros() && best.value < 0) next = std::min(next, 0.0f);
      division.threshold = best.value / 2.0 + next / 2.0;
    }
    division.left_count = partition(laid, division.threshold, true);
  }
  division.missing_left = 2 * division.left_count > rows.count;
  keep_rising(division.left_count);
  summarise_children(node, rows, division, totals);
  Side side(problem, totals_, side_.data());
  advance(side, rows.ids, rows.count, 0, division.left_count);
  finish(node, side, division);
  return true;
}

bool SparseSplitter::divide(const Watch& watch, const Range& node, Index& constants, Division& division,
                            double* totals) {
  return with_side([&]<class Side>() { return divide_by<Side>(watch, node, constants, division, totals); });
}

}  // namespace uxl::trees
