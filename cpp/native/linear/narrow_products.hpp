// Z'Z, as in cross_products.cpp, for so few columns that a row of Z would leave most of a vector idle.
// A block of Z lies by column, block[column][row], and each lane follows rows of its own.
#pragma once

#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {

template <class T>
constexpr Index kMostNarrowColumns = std::max(8, kLanes<T> * 3 / 2);  // of Z, and a multiple of four

// T is the type of the products, and S that of the input.
template <class T, class S>
void narrow_cross_products(Team& team, Matrix<S> X, Matrix<double> Y, const double* weights,
                           const double* shift, double* out) {
  constexpr Index kWidth = kLanes<T>, kRows = 1024 / sizeof(T), kRowsPerTask = 1 << 14;
  const Index size = X.cols + Y.cols + 1;
  constexpr Index kLine = 64 / sizeof(S);
  const Index lines_per_tile = ceil_div(16 * kRows, kLine * (size + 4));
  std::vector<double> parts(ceil_div(X.rows, kRowsPerTask) * size * size);
  team.for_ranges(X.rows, kRowsPerTask, [&](Index begin, Index end, int) {
    // A spare vector keeps the columns in different cache sets.
    alignas(kVectorBytes) T block[kMostNarrowColumns<T>][kRows + kWidth] = {};
    Vec<double> sums[kMostNarrowColumns<T>][kMostNarrowColumns<T>] = {};
    T* roots = block[size - 1];
    for (Index first = begin; first < end; first += kRows) {
      const Index count = std::min(kRows, end - first), padded = round_up(count, kWidth);
      std::fill_n(roots, count, 1);
      for (Index r = 0; weights && r < count; ++r) roots[r] = T(std::sqrt(weights[first + r]));
      const auto fill = [&](T* to, const auto* from, Index stride, auto by) {
        Index r = 0;
        if constexpr (sizeof(by) == sizeof(T)) {
          for (; stride == 1 && r + kWidth <= count; r += kWidth)
            store(to + r, (load_as<T>(from + r) - by) * load(roots + r));
        }
        _Pragma("GCC unroll 4") for (; r < count; ++r) to[r] = T(from[r * stride] - by) * roots[r];
      };
      for (Index c = 0; c < X.cols; ++c)
        fill(block[c], X.row(first) + c * X.col_stride, X.row_stride, T(shift[c]));
      for (Index c = 0; c < Y.cols; ++c)
        fill(block[X.cols + c], Y.row(first) + c * Y.col_stride, Y.row_stride, shift[X.cols + c]);
      for (Index i = 0; i < size; ++i) std::fill(block[i] + count, block[i] + padded, 0);
      // Memory is idle during the products, so they fetch the next block of a row-major X meanwhile.
      const S *ahead = X.row(first + count - 1), *ahead_end = ahead;
      if (X.col_stride == 1 && X.row_stride == X.cols) ahead_end = X.row(std::min(X.rows, first + 2 * kRows));
      for (Index top = 0; top < size; top += 2) {
        for (Index left = 0; left <= top; left += 4) {
          for (Index line = 0; line < lines_per_tile && ahead < ahead_end; ++line, ahead += kLine)
            __builtin_prefetch(ahead);
          Vec<T> tile[8] = {};
          for (Index r = 0; r < padded; r += kWidth) {
            UXL_UNROLL for (int t = 0; t < 8; ++t) {
              tile[t] += load(block[top + t / 4] + r) * load(block[left + t % 4] + r);
            }
          }
          UXL_UNROLL for (int t = 0; t < 8; ++t) {
            T lanes[kWidth];
            store(lanes, tile[t]);
            UXL_UNROLL for (Index k = 0; k < kWidth; k += kLanes<double>) {
              sums[top + t / 4][left + t % 4] += load_as<double>(lanes + k);
            }
          }
        }
      }
    }
    double* part = &parts[begin / kRowsPerTask * size * size];
    for (Index i = 0; i < size; ++i)
      for (Index j = 0; j <= i; ++j) part[i * size + j] = part[j * size + i] = sum_lanes(sums[i][j]);
  });
  std::fill_n(out, size * size, 0);
  for (Index k = 0; k < Index(parts.size()); ++k) out[k % (size * size)] += parts[k];
}

}  // namespace uxl
