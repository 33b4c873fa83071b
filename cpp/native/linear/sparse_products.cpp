// A B, A' B, A' A B and A A' B for a CSR matrix A, with no transposed copy of it and no sum between threads.
// The dense matrix is cut into strips a cache line wide, strip[row][kStrip], and each strip is independent.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr Index kStrip = 8, kWidth = kLanes<double>, kVectors = kStrip / kWidth, kRowsPerCheck = 4096;

struct Line {
  Vec<double> parts[kVectors];

  UXL_INLINE void add(double factor, const Line& other) {
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) parts[v] += factor * other.parts[v];
  }
};

// Indices are checked as they are used, which saves a pass over them.
template <class S, class I>
struct Sparse {
  const S* values;
  const I *columns, *starts;
  Index rows, cols;

  UXL_INLINE Index column(Index entry) const {
    if (size_t(columns[entry]) >= size_t(cols)) [[unlikely]]
      throw std::invalid_argument("a sparse index is out of range");
    return columns[entry];
  }

  UXL_INLINE Line gather(Index row, const Line* strip) const {
    Line even{}, odd{};
    Index entry = starts[row];
    const Index end = starts[row + 1];
    for (; entry + 1 < end; entry += 2) {
      even.add(values[entry], strip[column(entry)]);
      odd.add(values[entry + 1], strip[column(entry + 1)]);
    }
    if (entry < end) even.add(values[entry], strip[column(entry)]);
    even.add(1, odd);
    return even;
  }

  UXL_INLINE void scatter(Index row, const Line line, Line* strip) const {
    for (Index entry = starts[row], end = starts[row + 1]; entry < end; ++entry)
      strip[column(entry)].add(values[entry], line);
  }
};

UXL_INLINE Line read_line(const Matrix<double>& B, Index row, Index left) {
  double values[kStrip] = {};
  if (B.col_stride == 1 && left + kStrip <= B.cols)
    std::memcpy(values, B.row(row) + left, sizeof values);
  else
    for (Index c = left; c < std::min(B.cols, left + kStrip); ++c) values[c - left] = B(row, c);
  return std::bit_cast<Line>(values);
}

// The result, in the precision that the caller wants.
struct Result {
  void* data;
  bool single;
  Index cols;

  UXL_INLINE void write(Index row, Index left, const Line& line) const {
    if (single)
      write_as(static_cast<float*>(data) + row * cols + left, cols - left, line);
    else
      write_as(static_cast<double*>(data) + row * cols + left, cols - left, line);
  }

  template <class T>
  static UXL_INLINE void write_as(T* to, Index room, const Line& line) {
    if (room >= kStrip) {
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) store_as(to + v * kWidth, line.parts[v]);
    } else {
      for (Index c = 0; c < room; ++c) to[c] = T(line.parts[c / kWidth][c % kWidth]);
    }
  }
};

// A b or A' b for one vector, which would fill an eighth of a strip. Each part of the rows scatters apart.
template <class S, class I>
void vector_product(Team& team, const Sparse<S, I>& A, bool transposed, const Matrix<double>& B,
                    Result result) {
  const Index entries = A.starts[A.rows];
  const auto write = [result](Index at, double sum) {
    result.single ? void(static_cast<float*>(result.data)[at] = sum)
                  : void(static_cast<double*>(result.data)[at] = sum);
  };
  const Index parts =
      std::bit_floor(size_t(std::clamp<Index>(entries / (transposed ? 8 * A.cols + 8192 : 8192), 1, 16)));
  const Buffer<double> sums(transposed ? parts * A.cols : 0);
  team.for_each(parts, [&](Index part, int) {
    const Sparse<S, I> own = A;
    const Matrix<double> b = B;
    const auto edge = [&](Index at) {
      return std::lower_bound(A.starts, A.starts + A.rows, entries * at / parts) - A.starts;
    };
    double* __restrict to = transposed ? &sums[part * A.cols] : nullptr;
    if (transposed) std::fill_n(to, A.cols, 0);
    for (Index row = edge(part), last = part + 1 < parts ? edge(part + 1) : A.rows; row < last; ++row) {
      if (row % kRowsPerCheck == 0) team.checkpoint();
      Index k = own.starts[row];
      const Index end = own.starts[row + 1];
      if (transposed) {
        const double factor = *b.row(row);
        for (; k + 8 <= end; k += 8) {  // as in `Compressed::scatter`
          Index at[8];
          UXL_UNROLL for (int v = 0; v < 8; ++v) at[v] = own.column(k + v);
          UXL_UNROLL for (int v = 0; v < 8; ++v) to[at[v]] += own.values[k + v] * factor;
        }
        for (; k < end; ++k) to[own.column(k)] += own.values[k] * factor;
        continue;
      }
      double lanes[4] = {};
      for (; k + 4 <= end; k += 4)
        UXL_UNROLL for (int v = 0; v < 4; ++v) lanes[v] += own.values[k + v] * *b.row(own.column(k + v));
      for (; k < end; ++k) lanes[0] += own.values[k] * *b.row(own.column(k));
      write(row, (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]));
    }
  });
  for (Index part = 1; transposed && part < parts; ++part)
    for (Index c = 0; c < A.cols; ++c) sums[c] += sums[part * A.cols + c];
  for (Index c = 0; transposed && c < A.cols; ++c) write(c, sums[c]);
}

// With M = A, or A' if `transposed`: M B, or M' M B if `twice`.
template <class S, class I>
void sparse_product(In<S> values, In<I> columns, In<I> starts, Index cols, bool transposed, bool twice,
                    Strided<double> B_array, nb::ndarray<nb::ndim<2>, nb::c_contig, nb::device::cpu> out,
                    int threads) {
  require(starts.size() >= 1 && cols >= 0 && cols <= INT32_MAX, "the sparse matrix's shape is out of range");
  const Sparse<S, I> A{values.data(), columns.data(), starts.data(), Index(starts.size()) - 1, cols};
  require_offsets(starts, std::min(values.size(), columns.size()));
  const Matrix<double> B = matrix(B_array);
  require_shape(B_array, "B", transposed ? A.rows : A.cols);
  require_shape(out, "out", transposed == twice ? A.rows : A.cols, B.cols);
  require(out.dtype() == nb::dtype<float>() || out.dtype() == nb::dtype<double>(), "out must hold floats");
  const Result result{out.data(), out.dtype() == nb::dtype<float>(), B.cols};
  const Index strips = ceil_div(B.cols, kStrip);
  Team team(A.starts[A.rows] * strips < (1 << 15) ? 1 : threads);
  if (B.cols == 1 && !twice) return vector_product(team, A, transposed, B, result);
  // Rows of A B are independent too, so they are shared out while that is worth a copy of each strip.
  const Index affordable =
      transposed || twice || strips >= 4 * team.size() ? 1 : A.starts[A.rows] / (8 * A.cols + 1);
  const Index parts = std::clamp<Index>(affordable, 1, team.size());
  Scratch<Line> scratch(team, A.cols * (twice && !transposed ? 2 : 1));
  team.for_each(strips * parts, [&](Index task, int slot) {
    const Index left = task / parts * kStrip, part = task % parts;
    const Sparse<S, I> local = A;
    const auto each_row = [&](auto visit) {
      for (Index row = A.rows * part / parts, end = A.rows * (part + 1) / parts; row < end; ++row) {
        if (row % kRowsPerCheck == 0) team.checkpoint();
        visit(row);
      }
    };
    Line *strip = scratch[slot], *sums = twice && !transposed ? strip + A.cols : strip;
    if (transposed || twice) std::fill_n(sums, A.cols, Line{});
    if (transposed) {
      each_row([&](Index row) { local.scatter(row, read_line(B, row, left), sums); });
    } else {
      for (Index c = 0; c < A.cols; ++c) strip[c] = read_line(B, c, left);
      if (twice) each_row([&](Index row) { local.scatter(row, local.gather(row, strip), sums); });
    }
    if (transposed == twice)
      each_row([&](Index row) { result.write(row, left, local.gather(row, strip)); });
    else
      for (Index c = 0; c < A.cols; ++c) result.write(c, left, sums[c]);
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "sparse_product", sparse_product<float, int32_t>, sparse_product<double, int32_t>,
         sparse_product<float, int64_t>, sparse_product<double, int64_t>);
});

}  // namespace
}  // namespace uxl
