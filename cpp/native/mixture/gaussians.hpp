// The logarithm of each weighted Gaussian density at a panel of rows, in double whatever the data.
// The results, called terms, form a panel with a column for each component.
#pragma once

#include "runtime/elementary.hpp"
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl::mixture {

constexpr Index kPanelRows = kPanel<double>, kMostBlockRows = 256;

// A term is constant - |whitened row - whitened mean|^2 / 2. There are three forms of `factors`:
//   (components, 1, cols)     a scale for each column, and `centres` are scaled already;
//   (1, cols, cols)           one matrix, applied about `origin`, and `centres` are whitened already;
//   (components, cols, cols)  a matrix each, applied about its centre. One column takes the first form.
// `origin` is empty except in the second form. A matrix has a row for each output.
class Gaussians {
 public:
  Gaussians(const In<double>& constants, const In<double, 2>& centres, const In<double, 3>& factors,
            const In<double>& origin, Index cols)
      : count(constants.shape(0)),
        cols_(cols),
        constants_(constants.data()),
        centres_(centres.data()),
        factors_(factors.data()),
        origin_(origin.size() ? origin.data() : nullptr),
        diagonal_(!origin_ && factors.shape(1) == 1) {
    require(count > 0 && cols > 0, "a mixture needs components and columns");
    require_shape(centres, "centres", count, cols);
    require_shape(factors, "factors", origin_ ? 1 : count, diagonal_ ? 1 : cols, cols);
    if (origin_) require_shape(origin, "origin", cols);
    for (Index row = 0; !diagonal_ && triangular_ && row < Index(factors.shape(0)) * cols; ++row) {
      const double* values = factors_ + row * cols;
      triangular_ = std::all_of(values + row % cols + 1, values + cols, [](double x) { return x == 0; });
    }
  }

  const Index count;

  // The multiply-adds for one row.
  Index cost() const {
    return count * (2 * cols_ + 32) + (diagonal_ ? 0 : origin_ ? 1 : count) * cols_ * cols_ / 2;
  }

  // The panels to take at once: several where each component has a matrix to keep in the cache.
  Index panels() const {
    constexpr Index kMost = kMostBlockRows / kPanelRows, kCachedValues = 1 << 15;
    return diagonal_ || origin_ ? std::clamp<Index>(kCachedValues / (cols_ * kPanelRows), 1, kMost) : kMost;
  }

  // `scratch` holds two panels.
  void terms(const double* panels, Index panel_count, double* scratch, double* out, Team& team) const {
    const Index in_step = cols_ * kPanelRows, out_step = count * kPanelRows;
    double* whitened = scratch + in_step;
    if (diagonal_) {
      for (Index p = 0; p < panel_count; ++p) {
        Index k = 0;
        for (; k + 4 <= count; k += 4) scaled_distances<4>(panels + p * in_step, k, out + p * out_step);
        for (; k < count; ++k) scaled_distances<1>(panels + p * in_step, k, out + p * out_step);
      }
    } else if (origin_) {
      for (Index p = 0; p < panel_count; ++p) {
        whiten(panels + p * in_step, origin_, factors_, scratch, whitened);
        squared_distances_panel(centres_, count, cols_, whitened, cols_, out + p * out_step);
      }
    } else {
      for (Index k = 0; k < count; ++k) {
        if (cols_ > 64) team.checkpoint();
        for (Index p = 0; p < panel_count; ++p) {
          whiten(panels + p * in_step, centres_ + k * cols_, factors_ + k * cols_ * cols_, scratch, whitened);
          squared_norms_panel(whitened, cols_, out + p * out_step + k * kPanelRows);
        }
      }
    }
    for (Index p = 0; p < panel_count; ++p)
      for (Index k = 0; k < count; ++k, out += kPanelRows) {
        const double constant = constants_[k];
        UXL_UNROLL for (Index r = 0; r < kPanelRows; r += kLanes<double>)
            store(out + r, constant - 0.5 * load(out + r));
      }
  }

 private:
  void whiten(const double* panel, const double* about, const double* factor, double* offsets,
              double* out) const {
    const Index cols = cols_;
    for (Index c = 0; c < cols; ++c) {
      const double shift = about[c];
      UXL_UNROLL for (Index r = 0; r < kPanelRows; r += kLanes<double>)
          store(offsets + c * kPanelRows + r, load(panel + c * kPanelRows + r) - shift);
    }
    // The short tile comes first, where a triangle is shallowest.
    for (Index top = 0, end = (cols - 1) % kTileRows + 1; top < cols; top = end, end += kTileRows)
      multiply_panel(factor + top * cols, end - top, cols, offsets, triangular_ ? end : cols,
                     out + top * kPanelRows);
  }

  // Scaling before subtracting costs no more than the rounding that the mean has already.
  template <int kCount>
  void scaled_distances(const double* panel, Index first, double* out) const {
    const double *scales = factors_ + first * cols_, *centres = centres_ + first * cols_;
    Vec<double> sums[kCount][kPanelVectors];
    UXL_UNROLL for (int k = 0; k < kCount; ++k) UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v)
        sums[k][v] = Vec<double>{};
    for (Index c = 0; c < cols_; ++c) {
      UXL_UNROLL for (int k = 0; k < kCount; ++k) {
        UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const Vec<double> x = load(panel + c * kPanelRows + v * kLanes<double>);
          const Vec<double> offset = x * scales[k * cols_ + c] - centres[k * cols_ + c];
          sums[k][v] += offset * offset;
        }
      }
    }
    UXL_UNROLL for (int k = 0; k < kCount; ++k) {
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v)
          store(out + (first + k) * kPanelRows + v * kLanes<double>, sums[k][v]);
    }
  }

  const Index cols_;
  const double *constants_, *centres_, *factors_, *origin_;
  const bool diagonal_;
  bool triangular_ = true;
};

// Turns a panel of terms into each component's share of its row, or with kRoots the square root of that.
// A row's log density is highest + log(total), which is not finite if the row is not.
template <bool kRoots>
void normalise_terms(double* terms, Index count, double* highest, double* totals) {
  // A share under 1e-40 cannot change a fit. Dropping it saves its products, and slow subnormal numbers.
  constexpr double kLowest = kRoots ? -46 : -707;
  for (Index r = 0; r < kPanelRows; r += kLanes<double>) {
    Vec<double> top = splat(-kInfinity<double>), total{};
    for (Index k = 0; k < count; ++k) top = max(top, load(terms + k * kPanelRows + r));
    for (Index k = 0; k < count; ++k) {
      const Vec<double> gap = (load(terms + k * kPanelRows + r) - top) * (kRoots ? 0.5 : 1);
      const Vec<double> value = gap < kLowest ? Vec<double>{} : exp_lanes(max(gap, splat(kLowest)));
      total += kRoots ? value * value : value;
      store(terms + k * kPanelRows + r, value);
    }
    store(highest + r, top);
    store(totals + r, total);
  }
  Vec<double> scales[kPanelVectors];
  UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    const Vec<double> total = load(totals + v * kLanes<double>);
    scales[v] = 1 / (kRoots ? sqrt_lanes(total) : total);
  }
  for (Index k = 0; k < count; ++k) {
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      double* values = terms + k * kPanelRows + v * kLanes<double>;
      store(values, load(values) * scales[v]);
    }
  }
}

}  // namespace uxl::mixture
