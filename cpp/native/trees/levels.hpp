// Splits nodes where every sum is exact, so that no order matters. A node's rows, weights and targets are a
// range of three arrays, which a split copies, in order, to the arrays that the next depth uses.
#pragma once

#include "trees/splitter.hpp"

namespace uxl::trees {

struct Level {
  Buffer<uint32_t> ids;
  Buffer<double> w, y;
};

// Copies the rows at [start, start + count) whose codes are at most `cut`, and then the others.
inline void partition(const Level& from, const Level& to, Index start, Index count, const Code* codes,
                      Code cut, Index left_count) {
  const uint32_t* ids = from.ids.data() + start;
  const double *w = from.w.data() + start, *y = from.y.data() + start;
  uint32_t* to_ids = to.ids.data();
  double *to_w = to.w.data(), *to_y = to.y.data();
  Index left = start, right = start + left_count, i = 0;
#if defined(__AVX512F__)
  for (; i < count; i += 8) {
    const __mmask8 inside = _bzhi_u32(0xff, std::min<Index>(count - i, 8));
    const __m256i code = _mm256_maskz_loadu_epi32(inside, codes + i),
                  id = _mm256_maskz_loadu_epi32(inside, ids + i);
    const __m512d weight = _mm512_maskz_loadu_pd(inside, w + i),
                  target = _mm512_maskz_loadu_pd(inside, y + i);
    const auto move = [&](__mmask8 lanes, Index& at) {
      const __mmask8 filled = _bzhi_u32(0xff, std::popcount(lanes));
      _mm256_mask_storeu_epi32(to_ids + at, filled, _mm256_maskz_compress_epi32(lanes, id));
      _mm512_mask_storeu_pd(to_w + at, filled, _mm512_maskz_compress_pd(lanes, weight));
      _mm512_mask_storeu_pd(to_y + at, filled, _mm512_maskz_compress_pd(lanes, target));
      at += std::popcount(lanes);
    };
    const __mmask8 goes_left = _mm256_mask_cmple_epi32_mask(inside, code, _mm256_set1_epi32(cut));
    move(goes_left, left), move(inside & ~goes_left, right);
  }
#endif
  for (; i < count; ++i) {
    const Index goes_left = codes[i] <= cut, at = right + ((left - right) & -goes_left);
    to_ids[at] = ids[i], to_w[at] = w[i], to_y[at] = y[i];
    left += goes_left, right += 1 - goes_left;
  }
}

template <class Search>
class LevelSplitter {
 public:
  // `count` rows have weight.
  void start(const std::vector<Column>& columns, const Problem& problem, Index rows, Index count,
             uint32_t seed, bool shares_nodes) {
    columns_ = columns.data(), problem_ = &problem;
    splitter_.start(columns, problem, seed, shares_nodes);
    for (Level& level : levels_) {
      const Index room = std::min(rows, count + count / 16) + kSlack;
      level.ids.reserve(room), level.w.reserve(room), level.y.reserve(room);
    }
    const Level& top = levels_[0];
    for (Index row = 0, at = 0; row < rows && at < count; ++row) {
      const double w = problem.weights ? problem.weights[row] : 1;
      top.ids[at] = row, top.w[at] = w, top.y[at] = problem.Y[row * problem.outputs];
      at += w > 0;
    }
  }

  Summary summarise_root(Index count, double* totals) const {
    return Search::summarise(*problem_, rows_at(0, count, 0), totals);
  }

  uint32_t first_row(const Range& node) const { return levels_[node.depth % 2].ids[node.start]; }

  // Splits a node, if it can, and writes the children's totals one after the other.
  bool divide(const Watch& watch, const Range& node, Index& constants, Division& division, double* totals) {
    const Problem& problem = *problem_;
    Rows rows = rows_at(node.start, node.count, node.depth);
    rows.totals = node.totals, rows.summary = node.summary;
    rows.reach = Search::reach(problem, rows);
    const Split& split = splitter_.find(watch, rows, constants);
    if (split.feature < 0) return false;
    division.feature = split.feature, division.threshold = split.threshold;
    division.missing_left = split.missing_left, division.left_count = split.left_count;
    if (problem.at_random && split.threshold == 0 && split.span.missing && split.span.highest == 0) {
      // The only values are zeros, whose codes have lost their signs.
      const Column& column = columns_[split.feature];
      const Index first = std::find(splitter_.codes(), splitter_.codes() + node.count, 0) - splitter_.codes();
      division.threshold = column.source[rows.ids[first] * column.stride];
    }
    partition(levels_[node.depth % 2], levels_[1 - node.depth % 2], node.start, node.count, splitter_.codes(),
              split.cut.code, split.left_count);
    const Index counts[] = {split.left_count, node.count - split.left_count};
    for (int child = 0; child < 2; ++child, totals += problem.channels()) {
      const Rows own = rows_at(node.start + child * counts[0], counts[child], node.depth + 1);
      division.children[child] = Search::summarise(problem, own, totals);
      division.weights[child] = division.children[child].weight;
      division.sums[child] = std::accumulate(totals, totals + problem.outputs, 0.0);
    }
    return true;
  }

 private:
  Rows rows_at(Index start, Index count, Index depth) const {
    const Level& level = levels_[depth % 2];
    return {level.ids.data() + start, level.w.data() + start, level.y.data() + start, count};
  }

  const Column* columns_;
  const Problem* problem_;
  Level levels_[2];
  Splitter<Search> splitter_;
};

}  // namespace uxl::trees
