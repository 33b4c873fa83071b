// The sum that each base takes over the columns, between some row-major rows and a panel.
// A result is a panel too, with a column for each of those rows.
#pragma once

#include "pairwise/pairs.hpp"

namespace uxl {

// The listed rows that one call takes.
constexpr Index kBand = 8 * kTileRows;

// As `multiply_panel`, with the sum or the largest of the absolute differences.
template <bool kLargest, class T>
void differences_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out) {
  constexpr int kRows = 4;
  for (Index top = 0; top < count; top += kRows) {
    const T* rows[kRows];
    Vec<T> totals[kRows * kPanelVectors];
    UXL_UNROLL for (int i = 0; i < kRows; ++i) rows[i] = A + std::min(top + i, count - 1) * stride;
    UXL_UNROLL for (int k = 0; k < kRows * kPanelVectors; ++k) totals[k] = Vec<T>{};
    for (Index c = 0; c < depth; ++c) {
      UXL_UNROLL for (int k = 0; k < kRows * kPanelVectors; ++k) {
        const Vec<T> gap = abs_lanes(load(panel + c * kPanel<T> + k % kPanelVectors * kLanes<T>) -
                                     rows[k / kPanelVectors][c]);
        totals[k] = kLargest ? max(totals[k], gap) : totals[k] + gap;
      }
    }
    UXL_UNROLL for (int k = 0; k < kRows * kPanelVectors; ++k)
        store(out + top * kPanel<T> + k * kLanes<T>, totals[k]);
  }
}

template <class T>
auto sums_for(Base base) {
  return base == Base::kManhattan   ? differences_panel<false, T>
         : base == Base::kChebyshev ? differences_panel<true, T>
         : base == Base::kSquares   ? squared_distances_panel<T>
                                    : multiply_panel<T>;
}

// Turns products into cosines or squared distances, by steps that are the same with the sides exchanged.
template <class T>
void apply_norms(Base base, const T* lane_norms, const T* row_norms, Index width, T* values) {
  if (base != Base::kCosine && base != Base::kExpansion) return;
  for (Index k = 0; k < width; ++k) {
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      T* const place = values + k * kPanel<T> + v * kLanes<T>;
      const Vec<T> norms = load(lane_norms + v * kLanes<T>);
      store(place, base == Base::kCosine ? load(place) * (norms * row_norms[k])
                                         : max(Vec<T>{}, (norms + row_norms[k]) - 2 * load(place)));
    }
  }
}

}  // namespace uxl
