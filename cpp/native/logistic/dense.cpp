// The logistic pass over a row-major matrix, read where it lies. Vectors run along a row and past its
// end, where the coefficients, [score][padded column], are zero. The sums are [output][padded column].
#include "logistic/pass.hpp"

namespace uxl::logistic {
namespace {

constexpr int kTileOutputs = kRegisters == 32 ? 5 : 3, kTileVectors = kRegisters == 32 ? 4 : 3;

// Fetches the next block at an even pace through all the arithmetic on this one.
struct Lookahead {
  uintptr_t address, bytes_per_vector;

  template <int kVectors>
  UXL_INLINE void advance() {
    UXL_UNROLL for (int v = 0; v < kVectors; v += 2) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + v * bytes_per_vector), 0, 2);
    }
    address += kVectors * bytes_per_vector;
  }
};

// Adds lanes in pairs until one vector is left. With kBlock * kCount lanes, that has each input's total.
template <int kBlock, int kCount, class V>
UXL_INLINE V fold(V (&vectors)[kCount]) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    V halved[kCount / 2];
    UXL_UNROLL for (int i = 0; i < kCount / 2; ++i) {
      swap_blocks<kBlock>(vectors[2 * i], vectors[2 * i + 1],
                          std::make_integer_sequence<int, kLanes<Element<V>>>());
      halved[i] = vectors[2 * i] + vectors[2 * i + 1];
    }
    return fold<2 * kBlock>(halved);
  }
}

template <class T>
struct Block {
  const T* rows[kBlockRows];  // spare ones repeat the last
  Index count, width;
  Lookahead ahead;

  template <int kOutputs = kTileOutputs>
  void score(const T* coefficients, Index outputs, T* scores) {
    for (; outputs >= kOutputs; outputs -= kOutputs) {
      for (Index r = 0; r < count; r += kLanes<T>) score_tile<kOutputs>(rows + r, coefficients, scores + r);
      coefficients += kOutputs * width, scores += kOutputs * kBlockRows;
    }
    if constexpr (kOutputs > 1) score<kOutputs - 1>(coefficients, outputs, scores);
  }

  template <int kOutputs>
  UXL_INLINE void score_tile(const T* const* tile_rows, const T* coefficients, T* scores) {
    constexpr int kRows = std::min(4, kLanes<T>), kGroups = kLanes<T> / kRows;
    Vec<T> folded[kOutputs][kGroups];
    Lookahead next = ahead;
    for (int group = 0; group < kGroups; ++group, tile_rows += kRows) {
      Vec<T> sums[kOutputs][kRows];
      UXL_UNROLL for (int k = 0; k < kOutputs; ++k) UXL_UNROLL for (int r = 0; r < kRows; ++r) sums[k][r] =
          Vec<T>{};
      for (Index c = 0; c < width; c += kLanes<T>) {
        next.advance<kRows>();
        Vec<T> factors[kOutputs];
        UXL_UNROLL for (int k = 0; k < kOutputs; ++k) factors[k] = load(coefficients + k * width + c);
        UXL_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vec<T> x = load(tile_rows[r] + c);
          UXL_UNROLL for (int k = 0; k < kOutputs; ++k) sums[k][r] += factors[k] * x;
        }
      }
      UXL_UNROLL for (int k = 0; k < kOutputs; ++k) folded[k][group] = fold<1>(sums[k]);
    }
    UXL_UNROLL for (int k = 0; k < kOutputs; ++k) store(scores + k * kBlockRows, fold<kRows>(folded[k]));
    ahead = next;
  }

  template <int kOutputs = kTileOutputs>
  void add(const T* derivatives, Index outputs, double* sums) {
    for (; outputs >= kOutputs; outputs -= kOutputs) {
      add_tiles<kOutputs, kTileVectors>(derivatives, 0, sums);
      derivatives += kOutputs * kBlockRows, sums += kOutputs * width;
    }
    if constexpr (kOutputs > 1) add<kOutputs - 1>(derivatives, outputs, sums);
  }

  template <int kOutputs, int kVectors>
  void add_tiles(const T* derivatives, Index c, double* sums) {
    Lookahead next = ahead;
    for (; c + kVectors * kLanes<T> <= width; c += kVectors * kLanes<T>) {
      Vec<T> tile[kOutputs][kVectors];
      UXL_UNROLL for (int k = 0; k < kOutputs; ++k) UXL_UNROLL for (int v = 0; v < kVectors; ++v) tile[k][v] =
          Vec<T>{};
      for (Index r = 0; r < count; ++r) {
        next.advance<kVectors>();
        Vec<T> x[kVectors];
        UXL_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = load(rows[r] + c + v * kLanes<T>);
        UXL_UNROLL for (int k = 0; k < kOutputs; ++k) {
          const Vec<T> factor = splat(derivatives[k * kBlockRows + r]);
          UXL_UNROLL for (int v = 0; v < kVectors; ++v) tile[k][v] += factor * x[v];
        }
      }
      UXL_UNROLL for (int k = 0; k < kOutputs; ++k) UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
        add_lanes<T>(sums + k * width + c + v * kLanes<T>, kLanes<double>, tile[k][v]);
      }
    }
    ahead = next;
    if constexpr (kVectors > 1) {
      if (c < width) add_tiles<kOutputs, kVectors - 1>(derivatives, c, sums);
    }
  }
};

template <class T>
Value dense_pass(const T* data, const Problem<T>& problem, int threads) {
  constexpr Index kCachedBytes = 256 << 10;  // a block and the next should fit in the second-level cache
  const Index rows = problem.rows, cols = problem.cols, width = round_up(cols, kLanes<T>);
  Team team(threads);

  const Buffer<T> coefficients(problem.scores * width);
  team.for_ranges(width, grain_for(2 * problem.scores, kLanes<T>), [&](Index begin, Index end, int) {
    for (Index k = 0; k < problem.scores; ++k)
      for (Index c = begin; c < end; ++c)
        coefficients[k * width + c] = c < cols ? problem.parameter(c, k) : 0;
  });
  // The last rows are read from a copy, since their vectors would pass the end of X.
  const Index in_place = std::max<Index>(0, rows - ceil_div(width - cols, cols));
  const Buffer<T> tail((rows - in_place) * cols + kLanes<T>, 0);
  std::copy(data + in_place * cols, data + rows * cols, tail.data());

  const Index row_bytes = cols * sizeof(T);
  const Index block_rows =
      std::clamp<Index>(std::bit_floor(size_t(kCachedBytes / row_bytes)), 16, kBlockRows);
  const Index reads = ceil_div(problem.scores, kTileOutputs) + ceil_div(problem.outputs, kTileOutputs);
  const Index pace =
      block_rows * row_bytes > 2 * kCachedBytes ? 0 : ceil_div(row_bytes, reads * width / kLanes<T>);
  const Plan plan{.block_rows = block_rows,
                  .operations_per_row = width * (1 + problem.scores / 4),
                  .affordable_parts = rows / std::max<Index>(512, 16 * problem.outputs),
                  .sums_size = problem.outputs * width,
                  .column_step = 1,
                  .output_step = width};
  return run_pass<T>(
      problem, plan, team, [&](Index first, Index count, T* scores, double* sums, auto respond) {
        Block<T> block;
        block.count = count, block.width = width;
        block.ahead = {reinterpret_cast<uintptr_t>(data + (first + count) * cols), uintptr_t(pace)};
        if (first + block_rows <= in_place) {
          for (Index r = 0; r < block_rows; ++r) block.rows[r] = data + (first + r) * cols;
        } else {
          for (Index r = 0; r < block_rows; ++r) {
            const Index row = first + std::min(r, count - 1);
            block.rows[r] = row < in_place ? data + row * cols : tail.data() + (row - in_place) * cols;
          }
        }
        block.score(coefficients.data(), problem.scores, scores);
        respond();
        block.add(scores, problem.outputs, sums);
      });
}

template <class T>
double logistic_dense(In<T, 2> X, In<T> labels, In<T> weights, In<double, 2> model, In<double, 2> direction,
                      Out<double, 2> out, int threads) {
  const Problem<T> problem(X.shape(0), X.shape(1), labels, weights, model, direction, out);
  return dense_pass(X.data(), problem, threads).first;
}

template <class T>
Value regression_dense(In<T, 2> X, In<T> y, In<T> weights, In<double, 2> model, int kind, double shape,
                       double scale, Out<double, 2> out, int threads) {
  const Problem<T> problem(X.shape(0), X.shape(1), y, weights, model, Regression(kind, shape, scale), out);
  return dense_pass(X.data(), problem, threads);
}

const Binding binding([](nb::module_& module) {
  define(module, "regression_dense", regression_dense<float>, regression_dense<double>);
  define(module, "logistic_dense", logistic_dense<float>, logistic_dense<double>);
});

}  // namespace
}  // namespace uxl::logistic
