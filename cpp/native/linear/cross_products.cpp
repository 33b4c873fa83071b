// Z'Z for Z = sqrt(w) [X - shift, Y - shift, 1], in one pass: all that weighted moments need.
// Blocks of Z are packed in strips, block[strip][row][kStrip]; tiles are summed in double across blocks.
#include "linear/narrow_products.hpp"
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr int kStripVectors = 3;
// Divides the width of a strip, and leaves the tile in registers.
constexpr int kTileHeight = kVectorBytes == 64 ? 8 : kVectorBytes == 32 ? 4 : kRegisters == 32 ? 6 : 3;

// T is the type of the products, and S that of the input.
template <class T, class S>
class CrossProducts {
  static constexpr Index kWidth = kLanes<T>, kStrip = kStripVectors * kWidth, kBlockRows = 1024 / sizeof(T);
  // One spare cache line keeps the strips in different cache sets.
  static constexpr Index kStripSize = kBlockRows * kStrip + 64 / sizeof(T);

 public:
  CrossProducts(Matrix<S> X, Matrix<double> Y, const double* weights, const double* shift)
      : X_(X),
        Y_(Y),
        weights_(weights),
        shift_(shift),
        x_shift_(shift, shift + X.cols),
        size_(X.cols + Y.cols + 1),
        strips_(ceil_div(size_, kStrip)) {}

  void run(Team& team, double* out) const {
    if (size_ <= kMostNarrowColumns<T>) return narrow_cross_products<T>(team, X_, Y_, weights_, shift_, out);
    Index sums_size = 0;
    for_each_tile([&](Index, Index, int) { sums_size += kTileHeight * kStrip; });
    // Each part has sums of its own. Spare parts balance the threads, while they cost little memory.
    const Index blocks = ceil_div(X_.rows, kBlockRows), affordable = X_.rows * size_ / (8 * sums_size);
    const Index wanted = size_ <= 256 ? 8 * team.size() : team.size();
    const Index parts = std::max<Index>(1, std::min({wanted, blocks / 4, std::max<Index>(affordable, 2)}));
    std::vector<Buffer<double>> sums(parts);
    team.for_each(parts, [&](Index part, int) {
      sums[part] = Buffer<double>(sums_size, 0);
      const Buffer<T> block(strips_ * kStripSize, 0);
      for (Index b = blocks * part / parts; b < blocks * (part + 1) / parts; ++b) {
        team.checkpoint();
        const Index first = b * kBlockRows, count = std::min(kBlockRows, X_.rows - first);
        pack(first, count, block.data());
        add_block(block.data(), count, first + kBlockRows, sums[part].data());
      }
    });
    for (Index part = 1; part < parts; ++part)
      for (Index k = 0; k < sums_size; ++k) sums[0][k] += sums[part][k];
    const double* tile = sums[0].data();
    for_each_tile([&](Index top, Index left, int) {
      for (Index i = top; i < std::min(size_, top + kTileHeight); ++i)
        for (Index j = left; j <= std::min(i, left + kStrip - 1); ++j)
          out[i * size_ + j] = out[j * size_ + i] = tile[(i - top) * kStrip + j - left];
      tile += kTileHeight * kStrip;
    });
  }

 private:
  // Visits the tiles that touch the lower triangle, with the vectors that each needs.
  template <class Visit>
  UXL_INLINE void for_each_tile(Visit visit) const {
    for (Index left = 0; left < size_; left += kStrip)
      for (Index top = left; top < size_; top += kTileHeight) {
        const Index width = std::min(size_, top + kTileHeight) - left;
        visit(top, left, int(std::min<Index>(kStripVectors, ceil_div(width, kWidth))));
      }
  }

  static Index column_offset(Index column) { return column / kStrip * kStripSize + column % kStrip; }

  void pack(Index first, Index count, T* block) const {
    T roots[kBlockRows];
    for (Index r = 0; r < count; ++r) roots[r] = weights_ ? T(std::sqrt(weights_[first + r])) : 1;
    const T* shift = x_shift_.data();
    const Index whole = X_.cols / kWidth * kWidth;
    Index packed = 0;
    if (X_.col_stride == 1) {
      packed = whole;
      for (Index r = 0; r < count; ++r) {
        const S* row = X_.row(first + r);
        T* to = block + r * kStrip;
        for (Index c = 0; c < whole; to += kStripSize)
          for (Index v = 0; v < kStrip && c < whole; v += kWidth, c += kWidth)
            store(to + v, (load_as<T>(row + c) - load(shift + c)) * roots[r]);
      }
    } else if (X_.row_stride == 1 && count == kBlockRows) {
      packed = whole;
      for (Index c = 0; c < whole; c += kWidth)
        for (Index r = 0; r < count; r += kWidth) {
          Vec<T> square[kWidth];
          UXL_UNROLL for (int k = 0; k < kWidth; ++k) {
            const S* column = X_.data + (c + k) * X_.col_stride + first;
            square[k] = (load_as<T>(column + r) - shift[c + k]) * load(roots + r);
          }
          transpose(square);
          T* to = block + column_offset(c) + r * kStrip;
          UXL_UNROLL for (int k = 0; k < kWidth; ++k) store(to + k * kStrip, square[k]);
        }
    }
    const auto fill = [&](Index column, auto value) {
      T* to = block + column_offset(column);
      for (Index r = 0; r < count; ++r) to[r * kStrip] = T(value(first + r)) * roots[r];
    };
    for (Index c = packed; c < X_.cols; ++c)
      fill(c, [X = X_, c, by = shift[c]](Index i) { return T(X(i, c)) - by; });
    for (Index c = 0; c < Y_.cols; ++c)
      fill(X_.cols + c, [Y = Y_, c, by = shift_[X_.cols + c]](Index i) { return Y(i, c) - by; });
    fill(size_ - 1, [](Index) { return 1; });
  }

  // Memory is idle during the products, so they fetch the next block of a narrow matrix meanwhile.
  void add_block(const T* block, Index count, Index next_first, double* sums) const {
    const bool by_row = X_.col_stride == 1 && X_.row_stride == X_.cols;
    const bool fetch = (by_row || X_.row_stride == 1) && X_.cols <= 256 && next_first + kBlockRows <= X_.rows;
    // A run is kBlockRows adjacent elements, and the next block is X.cols runs.
    const Index run_stride = by_row ? kBlockRows : X_.col_stride;
    const Index runs_per_tile = ceil_div(2 * X_.cols * kTileHeight * kStrip, size_ * (size_ + kStrip));
    Index run = fetch ? 0 : X_.cols;
    for_each_tile([&](Index top, Index left, int vectors) {
      const Index runs =
          std::min({runs_per_tile, X_.cols - run, kBlockRows * 64 / Index(kBlockRows * sizeof(S))});
      const Upcoming upcoming{runs ? X_.row(next_first) + run * run_stride : X_.data, run_stride, runs};
      run += runs;
      const T *a = block + column_offset(top), *b = block + column_offset(left);
      if (vectors == 3)
        add_tile<3>(a, b, count, upcoming, sums);
      else if (vectors == 2)
        add_tile<2>(a, b, count, upcoming, sums);
      else
        add_tile<1>(a, b, count, upcoming, sums);
      sums += kTileHeight * kStrip;
    });
  }

  struct Upcoming {
    const S* first_run;
    Index run_stride, runs;
  };

  template <int kVectors>
  __attribute__((noinline)) static void add_tile(const T* a, const T* b, Index count, Upcoming upcoming,
                                                 double* sums) {
    constexpr Index kLine = 64 / sizeof(S), kLinesPerRun = kBlockRows / kLine;
    Vec<T> tile[kTileHeight][kVectors];
    UXL_UNROLL for (int i = 0; i < kTileHeight; ++i) UXL_UNROLL for (int v = 0; v < kVectors; ++v)
        tile[i][v] = Vec<T>{};
    for (Index k = 0; k < kTileHeight * kStrip; k += 8) __builtin_prefetch(sums + k, 1, 2);
    const size_t lines = upcoming.runs * kLinesPerRun;
    for (size_t r = 0; r < size_t(count); ++r, a += kStrip, b += kStrip) {
      if (r < lines)
        __builtin_prefetch(
            upcoming.first_run + Index(r / kLinesPerRun) * upcoming.run_stride + r % kLinesPerRun * kLine, 0,
            2);
      __builtin_prefetch(a + 8 * kStrip);
      Vec<T> row[kVectors];
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) row[v] = load(b + v * kWidth);
      UXL_UNROLL for (int i = 0; i < kTileHeight; ++i) {
        const Vec<T> factor = splat(a[i]);
        UXL_UNROLL for (int v = 0; v < kVectors; ++v) tile[i][v] += factor * row[v];
      }
    }
    UXL_UNROLL for (int i = 0; i < kTileHeight; ++i) {
      T values[kVectors * kWidth];
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) store(values + v * kWidth, tile[i][v]);
      UXL_UNROLL for (int k = 0; k < kVectors * kWidth; k += kLanes<double>) {
        double* to = sums + i * kStrip + k;
        store(to, load(to) + load_as<double>(values + k));
      }
    }
  }

  const Matrix<S> X_;
  const Matrix<double> Y_;
  const double *weights_, *shift_;
  const std::vector<T> x_shift_;
  const Index size_, strips_;
};

template <class S>
void cross_products(Strided<S> X_array, Strided<double> Y_array, In<double> weights, In<double> shift,
                    bool in_double, Out<double, 2> out, int threads) {
  const Matrix<S> X = matrix(X_array);
  const Matrix<double> Y = matrix(Y_array);
  require_shape(Y_array, "Y", X.rows);
  require_shape(shift, "shift", X.cols + Y.cols);
  require_shape(out, "out", X.cols + Y.cols + 1, X.cols + Y.cols + 1);
  const double* w = optional_weights(weights, X.rows);
  Team team(threads);
  if (in_double)
    CrossProducts<double, S>(X, Y, w, shift.data()).run(team, out.data());
  else
    CrossProducts<S, S>(X, Y, w, shift.data()).run(team, out.data());
}

const Binding binding([](nb::module_& module) {
  define(module, "cross_products", cross_products<float>, cross_products<double>);
});

}  // namespace
}  // namespace uxl
