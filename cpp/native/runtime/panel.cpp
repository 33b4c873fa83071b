// Panels are packed by transposing squares in registers, and multiplied in tiles of kTileRows rows by
// kPanelVectors vectors, which stay in registers for the whole depth.
#include "runtime/panel.hpp"

namespace uxl {
namespace {

// `ahead` is how far on, in elements, the next panel's rows lie.
template <class T, class S>
void pack_rows(const Matrix<S>& X, const S* const (&rows)[kPanel<T>], Index ahead, const T* origin,
               T* panel) {
  constexpr int kWidth = kLanes<T>;
  const Index cols = X.cols;
  if (X.col_stride != 1 || cols < kWidth) {
    for (Index c = 0; c < cols; ++c) {
      const T shift = origin ? origin[c] : 0;
      const Index offset = c * X.col_stride;
      _Pragma("GCC unroll 8") for (Index r = 0; r < kPanel<T>; ++r) {
        panel[c * kPanel<T> + r] = T(rows[r][offset]) - shift;
      }
    }
    return;
  }
  for (Index group = 0; group < kPanel<T>; group += kWidth) {
    for (Index next = 0; next < cols; next += kWidth) {
      const Index c = std::min(next, cols - kWidth);  // the last square overlaps the one before
      const Vec<T> shift = origin ? load(origin + c) : Vec<T>{};
      Vec<T> square[kWidth];
      UXL_UNROLL for (int r = 0; r < kWidth; ++r) {
        __builtin_prefetch(rows[group + r] + c + ahead, 0, 2);
        square[r] = load_as<T>(rows[group + r] + c) - shift;
      }
      transpose(square);
      UXL_UNROLL for (int k = 0; k < kWidth; ++k) store(panel + (c + k) * kPanel<T> + group, square[k]);
    }
  }
}

enum class Term { kProduct, kSquaredGap, kMinimum };

template <Term kTerm, int kRows, class T>
void tile(const T* A, Index stride, const T* panel, Index depth, T* out) {
  Vec<T> sums[kRows][kPanelVectors];
  UXL_UNROLL for (int i = 0; i < kRows; ++i) UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[i][v] =
      Vec<T>{};
  for (Index c = 0; c < depth; ++c) {
    Vec<T> column[kPanelVectors];
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) column[v] =
        load(panel + c * kPanel<T> + v * kLanes<T>);
    UXL_UNROLL for (int i = 0; i < kRows; ++i) {
      const Vec<T> a = splat(A[i * stride + c]);
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        if constexpr (kTerm == Term::kSquaredGap) {
          const Vec<T> difference = column[v] - a;
          sums[i][v] += difference * difference;
        } else if constexpr (kTerm == Term::kMinimum) {
          sums[i][v] += min(a, column[v]);
        } else {
          sums[i][v] += a * column[v];
        }
      }
    }
  }
  UXL_UNROLL for (int i = 0; i < kRows; ++i) {
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) store(out + i * kPanel<T> + v * kLanes<T>, sums[i][v]);
  }
}

template <Term kTerm, int kRows = kTileRows, class T>
void tiles(const T* A, Index count, Index stride, const T* panel, Index depth, T* out) {
  for (; count >= kRows; count -= kRows, A += kRows * stride, out += kRows * kPanel<T>)
    tile<kTerm, kRows>(A, stride, panel, depth, out);
  if constexpr (kRows > 1) {
    if (count) tiles<kTerm, kRows - 1>(A, count, stride, panel, depth, out);
  }
}

}  // namespace

template <class T, class S>
void pack_panel(const Matrix<S>& X, Index first, Index count, const T* origin, T* panel) {
  if (X.row_stride == 1 && count == kPanel<T>) {
    for (Index c = 0; c < X.cols; ++c) {
      const S* column = X.data + c * X.col_stride + first;
      const T shift = origin ? origin[c] : 0;
      UXL_UNROLL for (Index r = 0; r < kPanel<T>; r += kLanes<T>) {
        __builtin_prefetch(column + r + 2 * kPanel<T>, 0, 2);
        store(panel + c * kPanel<T> + r, load_as<T>(column + r) - shift);
      }
    }
    return;
  }
  const S* rows[kPanel<T>];
  for (Index r = 0; r < kPanel<T>; ++r) rows[r] = X.row(first + std::min(r, count - 1));
  pack_rows(X, rows, kPanel<T> * X.row_stride, origin, panel);
}

template <class T, class S>
void gather_panel(const Matrix<S>& X, const int32_t* listed, Index count, const T* origin, T* panel) {
  const S* rows[kPanel<T>];
  for (Index r = 0; r < kPanel<T>; ++r) rows[r] = X.row(listed[std::min(r, count - 1)]);
  pack_rows(X, rows, 256 / sizeof(S), origin, panel);
}

template <class T, class S>
void unpack_panel(const T* panel, Index count, Index cols, S* out, Index out_stride) {
  constexpr int kWidth = kLanes<T>;
  Index r = 0;
  for (; cols >= kWidth && r + kWidth <= count; r += kWidth) {
    for (Index next = 0; next < cols; next += kWidth) {
      const Index c = std::min(next, cols - kWidth);
      Vec<T> square[kWidth];
      UXL_UNROLL for (int k = 0; k < kWidth; ++k) square[k] = load(panel + (c + k) * kPanel<T> + r);
      transpose(square);
      UXL_UNROLL for (int k = 0; k < kWidth; ++k) store_as(out + (r + k) * out_stride + c, square[k]);
    }
  }
  for (Index c = 0; c < cols; ++c)
    for (Index k = r; k < count; ++k) out[k * out_stride + c] = S(panel[c * kPanel<T> + k]);
}

template <class T>
void multiply_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out) {
  tiles<Term::kProduct>(A, count, stride, panel, depth, out);
}

template <class T>
void squared_distances_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out) {
  tiles<Term::kSquaredGap>(A, count, stride, panel, depth, out);
}

template <class T>
void minima_panel(const T* A, Index count, Index stride, const T* panel, Index depth, T* out) {
  tiles<Term::kMinimum>(A, count, stride, panel, depth, out);
}

template <class T>
void squared_norms_panel(const T* panel, Index depth, T* out) {
  Vec<T> sums[kPanelVectors] = {};
  for (Index c = 0; c < depth; ++c) {
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Vec<T> x = load(panel + c * kPanel<T> + v * kLanes<T>);
      sums[v] += x * x;
    }
  }
  UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) store(out + v * kLanes<T>, sums[v]);
}

#define INSTANTIATE_PACKING(T, S)                                                    \
  template void pack_panel(const Matrix<S>&, Index, Index, const T*, T*);            \
  template void gather_panel(const Matrix<S>&, const int32_t*, Index, const T*, T*); \
  template void unpack_panel(const T*, Index, Index, S*, Index);
INSTANTIATE_PACKING(float, float)
INSTANTIATE_PACKING(double, float)
INSTANTIATE_PACKING(double, double)

#define INSTANTIATE_PRODUCTS(T)                                                       \
  template void multiply_panel(const T*, Index, Index, const T*, Index, T*);          \
  template void squared_distances_panel(const T*, Index, Index, const T*, Index, T*); \
  template void minima_panel(const T*, Index, Index, const T*, Index, T*);            \
  template void squared_norms_panel(const T*, Index, T*);
INSTANTIATE_PRODUCTS(float)
INSTANTIATE_PRODUCTS(double)

}  // namespace uxl
