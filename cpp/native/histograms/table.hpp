// The binned rows of one fit, and a node's histograms over them. A histogram has a run of slots for each
// feature: its bins, then its missing values, then zeros up to a multiple of eight.
#pragma once

#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl::histograms {

constexpr Index kMostBins = 256;

struct Feature {
  Index bins, offset;  // `bins` is also the slot of its missing values
  bool has_missing, is_categorical;
  int monotonic;

  Index slots() const { return round_up(bins + 1, 8); }
};

struct Histogram {
  explicit Histogram(Index slots) : gradients(slots), hessians(slots), counts(slots) {}

  Buffer<double> gradients, hessians;
  Buffer<int32_t> counts;
};

// `Rules` of operations/histograms.py.
struct Rules {
  Index max_leaves, max_depth, min_leaf;
  double min_hessian, l2;
  bool in_two_sums, missing_first;
};

struct Table {
  // `columns` has a row for each feature, and must outlive the table.
  void fill(Team& team, const uint8_t* columns_, Index rows_) {
    columns = columns_, rows = rows_;
    const Index width = features.size();
    pitch = width <= 64 ? std::bit_ceil(size_t(width)) : round_up(width, 16);
    for (Feature& feature : features) feature.offset = std::exchange(slots, slots + feature.slots());
    counts = Buffer<int32_t>(slots, 0);
    team.for_ranges(width, grain_for(rows, 1), [&](Index begin, Index end, int) {
      for (Index j = begin; j < end; ++j) count(features[j], column(j));
    });
    by_row.reserve(rows * pitch + 8);
    std::fill_n(by_row.data() + rows * pitch, 8, 0);
    team.for_ranges(rows, grain_for(pitch, 256), [&](Index begin, Index end, int) {
      for (Index top = begin; top < end; top += 256) transpose_rows(top, std::min(top + 256, end));
    });
  }

  const uint8_t* column(Index feature) const { return columns + feature * rows; }

  std::vector<Feature> features;
  Index missing_bin, rows, pitch, slots = 0;
  const uint8_t* columns;
  // The slot of each value. A row of a small node costs one cache line here, and one for each column there.
  Buffer<uint8_t> by_row;
  Buffer<int32_t> counts;  // of all rows, which every root has

 private:
  void count(Feature& feature, const uint8_t* bins) {
    int32_t found[4][kMostBins] = {};
    for (Index i = 0; i < rows; ++i) ++found[i % 4][bins[i]];
    for (Index bin = 0; bin < kMostBins; ++bin) {
      const int32_t total = found[0][bin] + found[1][bin] + found[2][bin] + found[3][bin];
      require(!total || bin < feature.bins || bin == missing_bin, "a value lies outside its feature's bins");
      counts[feature.offset + std::min(bin, feature.bins)] += total;
    }
    feature.has_missing = counts[feature.offset + feature.bins] > 0;
  }

  void transpose_rows(Index begin, Index end) {
    uint8_t* __restrict to = by_row.data();
    const Index step = pitch;
    std::fill(to + begin * step, to + end * step, 0);
    for (size_t j = 0; j < features.size(); ++j) {
      const uint8_t* __restrict from = column(j), last = features[j].bins;
      for (Index i = begin; i < end; ++i) to[i * step + j] = std::min(from[i], last);
    }
  }
};

}  // namespace uxl::histograms
