// (X - origin) W' + bias in one read of X, which also shows whether X is finite. W and the result are
// row-major. There is a way for each shape, so that X is read in long runs and little is transposed.
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Each way returns whether its results are finite. NaN or infinity in a row of X reaches all that row's.
template <class T, class S>
struct Projection {
  static constexpr Index kBand = 16 * kTileRows, kRun = 2048, kMostDirect = 4;
  Matrix<S> X;
  const T *W, *origin, *bias;
  Index outputs;
  T* out;

  bool are_finite(Index begin, Index end) const {
    Int<T> unusual = 0;
    for (Index i = begin * outputs; i < end * outputs; ++i) unusual |= !(std::abs(out[i]) < kInfinity<T>);
    return !unusual;
  }

  // Dot products along rows, several rows at once. Spare rows repeat the last.
  bool by_long_rows(Index begin, Index end) const {
    constexpr int kRowsAtOnce = 4;
    const Index whole = X.cols / kLanes<T> * kLanes<T>;
    for (Index first = begin; first < end; first += kRowsAtOnce) {
      const S* rows[kRowsAtOnce];
      UXL_UNROLL for (int r = 0; r < kRowsAtOnce; ++r) rows[r] = X.row(std::min(first + r, end - 1));
      for (Index k = 0; k < outputs; ++k) {
        const T* direction = W + k * X.cols;
        Vec<T> sums[kRowsAtOnce] = {};
        for (Index c = 0; c < whole; c += kLanes<T>) {
          UXL_UNROLL for (int r = 0; r < kRowsAtOnce; ++r) {
            __builtin_prefetch(rows[r] + kRowsAtOnce * X.row_stride + c, 0, 2);
            sums[r] += (load_as<T>(rows[r] + c) - load(origin + c)) * load(direction + c);
          }
        }
        UXL_UNROLL for (int r = 0; r < kRowsAtOnce; ++r) {
          T total = sum_lanes(sums[r]);
          for (Index c = whole; c < X.cols; ++c) total += (rows[r][c] - origin[c]) * direction[c];
          if (first + r < end) out[(first + r) * outputs + k] = total + bias[k];
        }
      }
    }
    return are_finite(begin, end);
  }

  // One output of a few contiguous columns, which the compiler takes apart with shuffles.
  template <int kCols>
  bool by_short_rows(Index begin, Index end) const {
    T weights[kCols], shifts[kCols];
    std::copy_n(W, kCols, weights), std::copy_n(origin, kCols, shifts);
    const S* __restrict from = X.data;
    T* __restrict to = out;
    const T constant = bias[0];
    for (Index i = begin; i < end; ++i) {
      T total = 0;
      UXL_UNROLL for (int c = 0; c < kCols; ++c) total += (from[i * kCols + c] - shifts[c]) * weights[c];
      to[i] = total + constant;
    }
    return are_finite(begin, end);
  }

  // Adds kCols columns, from `left`, to each output's run of sums.
  template <int kCols>
  void add_columns(Index first, Index count, Index left, T* sums) const {
    const S* from = X.data + left * X.col_stride + first;
    const Index stride = X.col_stride;
    for (Index k = 0; k < outputs; ++k) {
      T weights[kCols], shifts[kCols], *__restrict to = sums + k * kRun;
      std::copy_n(W + k * X.cols + left, kCols, weights), std::copy_n(origin + left, kCols, shifts);
      for (Index i = 0; i < count; ++i) {
        T total = to[i];
        UXL_UNROLL for (int c = 0; c < kCols; ++c) total += (from[c * stride + i] - shifts[c]) * weights[c];
        to[i] = total;
      }
    }
  }

  // X lies by column, where a panel would take a single cache line from each.
  bool by_columns(Index begin, Index end, T* sums) const {
    for (Index first = begin; first < end; first += kRun) {
      const Index count = std::min(kRun, end - first);
      for (Index k = 0; k < outputs; ++k) std::fill_n(sums + k * kRun, count, 0);
      Index left = 0;
      for (; left + 4 <= X.cols; left += 4) add_columns<4>(first, count, left, sums);
      if (left + 2 <= X.cols) add_columns<2>(first, count, left, sums), left += 2;
      if (left < X.cols) add_columns<1>(first, count, left, sums);
      for (Index k = 0; k < outputs; ++k)
        for (Index i = 0; i < count; ++i) out[(first + i) * outputs + k] = sums[k * kRun + i] + bias[k];
    }
    return are_finite(begin, end);
  }

  // Lanes follow the rows of X, so both X and the result are transposed.
  bool by_panels_of_rows(Index begin, Index end, T* panel) const {
    T* products = panel + X.cols * kPanel<T>;
    Vec<Int<T>> finite = splat(Int<T>(-1));
    for (Index first = begin; first < end; first += kPanel<T>) {
      const Index count = std::min(kPanel<T>, end - first);
      pack_panel(X, first, count, origin, panel);
      for (Index left = 0; left < outputs; left += kBand) {
        const Index width = std::min(kBand, outputs - left);
        multiply_panel(W + left * X.cols, width, X.cols, panel, X.cols, products);
        for (Index k = 0; k < width; ++k) {
          const T constant = bias[left + k];
          UXL_UNROLL for (Index lane = 0; lane < kPanel<T>; lane += kLanes<T>) {
            const Vec<T> value = load(products + k * kPanel<T> + lane) + constant;
            finite &= abs_lanes(value) < kInfinity<T>;
            store(products + k * kPanel<T> + lane, value);
          }
        }
        unpack_panel(products, count, width, out + first * outputs + left, outputs);
      }
    }
    return sum_lanes(finite) == -kLanes<T>;
  }

  // Lanes follow the outputs, so nothing is transposed. The last panel overlaps the one before.
  Index left_of(Index panel) const { return std::min(panel * kPanel<T>, outputs - kPanel<T>); }

  bool by_panels_of_outputs(Index begin, Index end, const T* panels, T* rows) const {
    const Index cols = X.cols;
    T* products = rows + kTileRows * cols;
    Vec<Int<T>> finite = splat(Int<T>(-1));
    for (Index first = begin; first < end; first += kTileRows) {
      const Index count = std::min(kTileRows, end - first);
      for (Index i = 0; i < count; ++i) {
        const S* from = X.row(first + i);
        if (X.col_stride == 1)
          for (Index c = 0; c < cols; ++c) rows[i * cols + c] = from[c] - origin[c];
        else
          for (Index c = 0; c < cols; ++c) rows[i * cols + c] = from[c * X.col_stride] - origin[c];
      }
      for (Index p = 0; p * kPanel<T> < outputs; ++p) {
        const Index left = left_of(p), pitch = outputs;
        multiply_panel(rows, count, cols, panels + p * cols * kPanel<T>, cols, products);
        T* to = out + first * pitch + left;
        UXL_UNROLL for (Index k = 0; k < kPanel<T>; k += kLanes<T>) {
          const Vec<T> constants = load(bias + left + k);
          for (Index i = 0; i < count; ++i) {
            const Vec<T> value = load(products + i * kPanel<T> + k) + constants;
            finite &= abs_lanes(value) < kInfinity<T>;
            store(to + i * pitch + k, value);
          }
        }
      }
    }
    return sum_lanes(finite) == -kLanes<T>;
  }

  // The spare lanes must cost less than transposing, which takes about eight products for each value.
  bool suits_panels_of_outputs() const {
    const Index padded = round_up(outputs, kPanel<T>);
    return outputs >= kPanel<T> && X.cols * padded * sizeof(T) <= 256 << 10 &&
           (X.col_stride == 1 || X.cols <= outputs / 4) &&
           X.cols * (padded - outputs) <= 8 * (X.cols + outputs);
  }

  bool run(Team& team) const {
    std::atomic<bool> finite = true;
    const auto each = [&](Index grain, Index room, auto way) {
      Scratch<T> scratch(team, room);
      team.for_ranges(X.rows, grain, [&](Index begin, Index end, int slot) {
        if (!way(begin, end, scratch[slot])) finite = false;
      });
      return bool(finite);
    };
    const Index work = (X.cols + outputs / 4) * (1 + outputs / 16);
    if (X.col_stride == 1 && outputs <= 3 && X.cols >= 96 * outputs)
      return each(grain_for(X.cols, 4), 1,
                  [&](Index begin, Index end, T*) { return by_long_rows(begin, end); });
    if (X.col_stride == 1 && X.row_stride == X.cols && outputs == 1 && X.cols >= 2 && X.cols <= kMostDirect)
      return each(grain_for(X.cols, 64), 1, [&](Index begin, Index end, T*) {
        return X.cols == 2   ? by_short_rows<2>(begin, end)
               : X.cols == 3 ? by_short_rows<3>(begin, end)
                             : by_short_rows<4>(begin, end);
      });
    if (X.row_stride == 1 && outputs <= kMostDirect) {
      const Index shared = std::min(kRun, round_up(ceil_div(X.rows + 1, team.size()), 64));
      return each(std::max(shared, grain_for(X.cols, 64)), outputs * kRun,
                  [&](Index begin, Index end, T* sums) { return by_columns(begin, end, sums); });
    }
    if (X.cols && suits_panels_of_outputs()) {
      const Buffer<T> panels(round_up(outputs, kPanel<T>) * X.cols);
      for (Index p = 0; p * kPanel<T> < outputs; ++p)
        pack_panel<T, T>({W, outputs, X.cols, X.cols, 1}, left_of(p), kPanel<T>, nullptr,
                         &panels[p * X.cols * kPanel<T>]);
      return each(grain_for(work, kTileRows), kTileRows * (X.cols + kPanel<T>),
                  [&](Index begin, Index end, T* rows) {
                    return by_panels_of_outputs(begin, end, panels.data(), rows);
                  });
    }
    return each(grain_for(work, kPanel<T>), (X.cols + kBand) * kPanel<T>,
                [&](Index begin, Index end, T* panel) { return by_panels_of_rows(begin, end, panel); });
  }
};

// Returns whether the result is finite.
template <class T, class S>
bool project(Strided<S> X_array, In<T, 2> W, In<T> origin, In<T> bias, Out<T, 2> out, int threads) {
  const Matrix<S> X = matrix(X_array);
  const Index outputs = W.shape(0);
  require_shape(W, "W", outputs, X.cols);
  require_shape(origin, "origin", X.cols);
  require_shape(bias, "bias", outputs);
  require_shape(out, "out", X.rows, outputs);
  Team team(threads);
  return Projection<T, S>{X, W.data(), origin.data(), bias.data(), outputs, out.data()}.run(team);
}

const Binding binding([](nb::module_& module) {
  define(module, "project", project<float, float>, project<double, float>, project<double, double>);
});

}  // namespace
}  // namespace uxl
