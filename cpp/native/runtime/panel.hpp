// The matrix product that most kernels share. A panel holds kPanel<T> rows of a matrix by column,
// panel[column][row], so that each lane of a vector follows one row and no sum crosses lanes.
#pragma once

#include "runtime/simd.hpp"

namespace uxl {

constexpr int kPanelVectors = kRegisters / 8;
template <class T>
constexpr Index kPanel = kPanelVectors * kLanes<T>;
// Products are fastest when the other operand's rows are a multiple of this.
constexpr Index kTileRows = 6;

// Packs `count` rows of X, between 1 and kPanel<T>, less `origin` unless that is null. Spare lanes
// repeat the last row. The rows start at `first`, or are those that `rows` lists.
template <class T, class S>
void pack_panel(const Matrix<S>& X, Index first, Index count, const T* origin, T* panel);
template <class T, class S>
void gather_panel(const Matrix<S>& X, const int32_t* rows, Index count, const T* origin, T* panel);

// Writes the first `count` rows of a panel with `cols` columns to a row-major matrix.
template <class T, class S>
void unpack_panel(const T* panel, Index count, Index cols, S* out, Index out_stride);

// out[i][row] = sum over c of A[i][c] * panel[c][row], for the `count` rows of the row-major A.
// The result is itself a panel, of `count` columns.
template <class T>
void multiply_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out);

// The same with (A[i][c] - panel[c][row])^2: twice the arithmetic, and free of cancellation.
template <class T>
void squared_distances_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out);

// The same with min(A[i][c], panel[c][row]), which is to the Manhattan distance what the product is to the
// Euclidean: |a - b| = a + b - 2 min(a, b).
template <class T>
void minima_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out);

// out[row] = sum over c of panel[c][row]^2.
template <class T>
void squared_norms_panel(const T* panel, Index depth, T* out);

}  // namespace uxl
