// Chooses a node's split, from its rows' codes in each drawn column. The first of equal splits wins, as in
// scikit-learn. A worker holds one column's codes at a time, and the best column's are kept.
#pragma once

#include "trees/columns.hpp"
#include "trees/draws.hpp"

namespace uxl::trees {

struct Split {
  Cut cut;
  Index feature = -1;
  Span span = {};
  bool missing_left = false;
  double threshold = 0;
  Index left_count = 0;
};

template <class Search>
class Splitter {
 public:
  // With `shares_nodes`, the columns of a large node are searched on all the team's threads.
  void start(const std::vector<Column>& columns, const Problem& problem, uint32_t seed, bool shares_nodes) {
    columns_ = columns.data(), problem_ = &problem, shares_nodes_ = shares_nodes;
    is_far_ = Index(columns.size()) >= kFewestFarColumns;
    draws_.start(problem, columns.size(), seed);
    if (workers_.empty()) workers_.resize(1);
  }

  // `constants` counts the columns known to be constant, and grows by those found here. If there is a
  // split, the rows that go left are those whose `codes()` are at most its cut.
  const Split& find(const Watch& watch, const Rows& rows, Index& constants) {
    best_ = {};
    best_codes_.reserve(std::max(rows.count, kMostRowsPerLane) + kSlack);
    workers_[0].enter(*problem_, rows);
    if (shares_nodes_ && !problem_->at_random && rows.count >= kFewestShared &&
        rows.count * problem_->max_features >= 8 * kFewestShared)
      search_together(watch, rows, constants);
    else if (!search_per_lane(rows, constants))
      search_in_turn(watch, rows, constants);
    if (best_.feature >= 0) settle(rows.count);
    return best_;
  }

  const Code* codes() const { return best_codes_.data(); }

 private:
  static constexpr Index kFewestShared = 2048, kFewestWatched = 1 << 16, kMostRowsPerLane = 48;
  // Of so many columns, a small node's next one is seldom in the cache.
  static constexpr Index kFewestFarColumns = 64, kMostFetched = 64;

  struct Worker {
    Search search;
    Sorter sorter;
    Buffer<Code> codes, placed, merged;

    void enter(const Problem& problem, const Rows& rows) {
      search.enter(problem, rows);
      codes.reserve(std::max(rows.count, kMostRowsPerLane) + kSlack);
    }

    // The codes, with the missing ones just outside the span on one side.
    const Code* place_missing(const Span& span, Index count, bool on_left) {
      placed.reserve(count + kSlack);
      const Code place = on_left ? span.lowest - 1 : span.highest + 1;
      for (Index i = 0; i < count; ++i) placed[i] = codes[i] == kMissing ? place : codes[i];
      return placed.data();
    }

    // A cut between values that are too close is rare, so it is looked for afterwards. The search is
    // then repeated with each chain of close values given one code.
    Cut best_cut(const Column& column, const Keys& keys, const Span& span, Index count, double floor) {
      // Flags and one-hot columns have one cut, and would fill a histogram one addition at a time.
      if (count >= 2 * kLanes<Code> && !span.missing &&
          !any_between(keys.codes, count, keys.lowest, keys.highest))
        return {search.score(keys.codes, keys.lowest), keys.lowest};
      const Cut cut = search.best(keys, floor);
      if (!(cut.score > floor) || !column.widest_tie) return cut;
      const auto tied = [&](Code low, Code high) {
        return low == high || (low >= span.lowest && high <= span.highest && column.tied(low, high));
      };
      if (const Sides sides = sides_of(keys.codes, count, cut.code); !tied(sides.below, sides.above))
        return cut;
      const Entry* sorted = sorter.sort(keys.codes, count, keys.lowest, keys.highest);
      merged.reserve(count + kSlack);
      Code lowest = keys.highest;
      for (Index i = count - 1; i >= 0; --i) {
        if (i + 1 < count && !tied(sorted[i].code, sorted[i + 1].code)) lowest = sorted[i].code;
        merged[sorted[i].index] = lowest;
      }
      return lowest == keys.highest
                 ? Cut{}
                 : search.best({merged.data(), lowest, keys.highest, keys.are_floats}, floor);
    }

    Split best_split(const Column& column, Index feature, const Span& span, Index count, double floor) {
      const auto [lowest, highest, missing] = span;
      const auto cut = [&](const Code* from, Code low, Code high, double bar) {
        return best_cut(column, {from, low, high, !column.is_ranked()}, span, count, bar);
      };
      if (!missing) return {cut(codes.data(), lowest, highest, floor), feature, span};
      const Cut right = cut(place_missing(span, count, false), lowest, highest + 1, floor);
      floor = std::max(floor, right.score);
      const Cut left = cut(place_missing(span, count, true), lowest - 1, highest, floor);
      if (!(left.score > floor)) return {right, feature, span};
      // Missing rows that are alone on their side go right.
      return left.code < lowest ? Split{{left.score, highest}, feature, span}
                                : Split{left, feature, span, true};
    }
  };

  // Columns are never ranked for random splits.
  Split random_split(Worker& worker, Index feature, const Span& span, Index count) {
    const auto [threshold, missing_left] =
        draws_.split(float_of(span.lowest), float_of(span.highest), span.missing);
    const Code cut = std::min(code_of(round_down(threshold)), span.highest);
    const Code* codes = span.missing ? worker.place_missing(span, count, missing_left) : worker.codes.data();
    return {{worker.search.score(codes, cut), cut}, feature, span, missing_left, threshold};
  }

  // The first worker holds the column's codes.
  void try_column(Index feature, const Span& span, Index count) {
    Worker& worker = workers_[0];
    const Split split = problem_->at_random
                            ? random_split(worker, feature, span, count)
                            : worker.best_split(columns_[feature], feature, span, count, best_.cut.score);
    if (split.cut.score > best_.cut.score) best_ = split, std::swap(worker.codes, best_codes_);
  }

  void search_in_turn(const Watch& watch, const Rows& rows, Index& constants) {
    const auto varies = [&](Index feature) {
      if (rows.count >= kFewestWatched) watch.check();
      const Span span = columns_[feature].gather(rows.ids, rows.count, workers_[0].codes.data());
      if (columns_[feature].is_constant(span, rows.count)) return false;
      try_column(feature, span, rows.count);
      return true;
    };
    if (!is_far_ || problem_->at_random || rows.count > kMostFetched)
      return draws_.features(constants, varies);
    draws_.features(constants, varies, [&](Index next) { columns_[next].fetch(rows.ids, rows.count); });
  }

  // Columns of a small node, waiting to be scored in the lanes of a vector.
  struct Batch {
    Vec<double> by_row[kMostRowsPerLane], thresholds;
    Code codes[kLanes<double>][kMostRowsPerLane + kSlack];
    uint32_t features[kLanes<double>];
  };

  // Most nodes are tiny, and one column at a time would leave them waiting on each division.
  bool search_per_lane(const Rows& rows, Index& constants) {
    if constexpr (Search::kSearchesPerLane) {
      const Index count = rows.count, lanes = std::min<Index>(problem_->max_features, kLanes<double>);
      if (count > (problem_->at_random ? 6 * std::max<Index>(lanes, 3) : 4 + 3 * lanes)) return false;
      Index size = 0;
      draws_.features(constants, [&](Index feature) __attribute__((always_inline)) {
        Code* codes = batch_.codes[size];
        const Span span = columns_[feature].gather(rows.ids, count, codes);
        if (columns_[feature].is_constant(span, count)) return false;
        if (span.missing) {
          score_batch(rows, std::exchange(size, 0));
          std::copy_n(codes, count, workers_[0].codes.data());
          try_column(feature, span, count);
          return true;
        }
        double* lane = reinterpret_cast<double*>(batch_.by_row) + size;
        if (problem_->at_random) {
          batch_.thresholds[size] = draws_.threshold(float_of(span.lowest), float_of(span.highest));
          for (Index i = 0; i < count; ++i) lane[i * kLanes<double>] = float_of(codes[i]);
        } else {
          for (Index i = 0; i < count; ++i) lane[i * kLanes<double>] = codes[i];
        }
        batch_.features[size] = feature;
        if (++size == kLanes<double>) score_batch(rows, std::exchange(size, 0));
        return true;
      });
      score_batch(rows, size);
    }
    return Search::kSearchesPerLane;
  }

  void score_batch(const Rows& rows, Index size) {
    if (size == 0) return;
    const Search& search = workers_[0].search;
    Vec<double> cuts = batch_.thresholds;
    Vec<double> scores = problem_->at_random ? search.score_per_lane(batch_.by_row, cuts)
                                             : search.best_per_lane(batch_.by_row, cuts);
    scores = max(splat(-kInfinity<double>),
                 lane_numbers<double>() < double(size) ? scores : splat(-kInfinity<double>));
    const double top = fold(scores, kGreatest);
    if (!(top > best_.cut.score)) return;
    const int lane = std::countr_zero(lanes_at_least(scores, splat(top)));
    const Column& column = columns_[batch_.features[lane]];
    const Code cut = problem_->at_random ? code_of(round_down(cuts[lane])) : Code(cuts[lane]);
    if (!problem_->at_random && column.widest_tie) {
      if (const Sides sides = sides_of(batch_.codes[lane], rows.count, cut);
          column.tied(sides.below, sides.above)) {
        for (Index i = 0; i < size; ++i) {
          const Index feature = batch_.features[i];
          try_column(feature, columns_[feature].gather(rows.ids, rows.count, workers_[0].codes.data()),
                     rows.count);
        }
        return;
      }
    }
    best_ = {{top, cut}, batch_.features[lane], {}, false, cuts[lane]};
    std::memcpy(best_codes_.data(), batch_.codes[lane], kMostRowsPerLane * sizeof(Code));
  }

  // The floor rises only between two fixed waves, so no sum depends on which thread finishes first.
  void search_together(const Watch& watch, const Rows& rows, Index& constants) {
    std::vector<Split> splits;
    draws_.features(constants, [&](Index feature) {
      const Column& column = columns_[feature];
      const auto is_constant = [&](Index count) {
        return column.is_constant(column.gather(rows.ids, count, best_codes_.data()), count);
      };
      if (is_constant(16) && is_constant(256) && is_constant(rows.count)) return watch.check(), false;
      splits.push_back({{}, feature});
      return true;
    });
    workers_.resize(std::max<size_t>(workers_.size(), watch.team.size()));
    const Index total = splits.size(), first_wave = total <= 8 ? total : round_up(total / 4, 2);
    for (Index begin = 0, end = first_wave; begin < total; begin = std::exchange(end, total)) {
      watch.team.for_each(end - begin, [&](Index task, int slot) {
        Worker& worker = workers_[slot];
        Split& split = splits[begin + task];
        const Column& column = columns_[split.feature];
        worker.enter(*problem_, rows);
        const Span span = column.gather(rows.ids, rows.count, worker.codes.data());
        split = worker.best_split(column, split.feature, span, rows.count, best_.cut.score);
      });
      for (Index i = begin; i < end; ++i)
        if (splits[i].cut.score > best_.cut.score) best_ = splits[i];
    }
    if (best_.feature >= 0) columns_[best_.feature].gather(rows.ids, rows.count, best_codes_.data());
  }

  void settle(Index count) {
    Code* codes = best_codes_.data();
    if (best_.missing_left) std::replace(codes, codes + count, kMissing, INT32_MIN);
    const Sides sides = sides_of(codes, count, best_.cut.code);
    const Column& column = columns_[best_.feature];
    best_.left_count = sides.count_below;
    if (!best_.span.missing) best_.missing_left = 2 * sides.count_below > count;
    if (problem_->at_random) return;
    best_.threshold = sides.above == kMissing
                          ? kInfinity<double>
                          : column.value(sides.below) / 2.0 + column.value(sides.above) / 2.0;
  }

  const Column* columns_;
  const Problem* problem_;
  bool shares_nodes_, is_far_;
  Draws draws_;
  std::vector<Worker> workers_;
  Split best_;
  Batch batch_{};
  Buffer<Code> best_codes_;
};

}  // namespace uxl::trees
