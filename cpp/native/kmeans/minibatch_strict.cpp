// A mini-batch's inertia, and its update of the centres, with scikit-learn's order of sums.
// X and the centres are row-major. A task takes some of the rows, or some of the centres.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

template <class T>
void require_batch(const In<T, 2>& X, const In<T>& weights, const In<T, 2>& centres,
                   const In<int32_t>& labels) {
  require_shape(weights, "weights", X.shape(0));
  require_shape(labels, "labels", X.shape(0));
  require_shape(centres, "centres", centres.shape(0), X.shape(1));
  require(all_below(labels.data(), labels.size(), centres.shape(0)), "a label is out of range");
}

// Squares are added in fours, and the fours in order. A lane follows a row, so the chains run side by side.
template <class T>
Vec<T> squared_gaps(const T* const* rows, const T* const* centres, Index cols) {
  constexpr int kWidth = kLanes<T>, kStep = std::max(kWidth, 4);
  Vec<T> total{};
  Index c = 0;
  for (; c + kStep <= cols; c += kStep) {
    Vec<T> squares[kStep / kWidth][kWidth];
    UXL_UNROLL for (int part = 0; part < kStep / kWidth; ++part) {
      UXL_UNROLL for (int r = 0; r < kWidth; ++r) {
        const Vec<T> gap = load(rows[r] + c + part * kWidth) - load(centres[r] + c + part * kWidth);
        squares[part][r] = gap * gap;
      }
      transpose(squares[part]);
    }
    const auto at = [&](int k) { return squares[k / kWidth][k % kWidth]; };
    UXL_UNROLL for (int k = 0; k < kStep; k += 4) total += at(k) + at(k + 1) + at(k + 2) + at(k + 3);
  }
  for (int r = 0; r < kWidth && c < cols; ++r) {
    const auto at = [&](Index k) { return (rows[r][k] - centres[r][k]) * (rows[r][k] - centres[r][k]); };
    Index k = c;
    for (; k + 4 <= cols; k += 4) total[r] += at(k) + at(k + 1) + at(k + 2) + at(k + 3);
    for (; k < cols; ++k) total[r] += at(k);
  }
  return total;
}

// scikit-learn's threads each add up one of so many `parts` of the rows.
template <class T>
double batch_inertia(In<T, 2> X, In<T> weights, In<T, 2> centres, In<int32_t> labels, Index parts,
                     int threads) {
  constexpr int kWidth = kLanes<T>;
  require_batch(X, weights, centres, labels);
  require(parts > 0 && parts <= INT32_MAX, "the parts are out of range");
  const Index rows = X.shape(0), cols = X.shape(1);
  const Buffer<T> squares(round_up(rows, kWidth));
  Team team(threads);
  team.for_ranges(rows, grain_for(4 * cols, kWidth), [&](Index begin, Index end, int) {
    for (Index first = begin; first < end; first += kWidth) {
      const T *own[kWidth], *nearest[kWidth];
      for (int r = 0; r < kWidth; ++r) {
        const Index row = std::min(first + r, rows - 1);
        own[r] = X.data() + row * cols, nearest[r] = centres.data() + labels(row) * cols;
      }
      store(&squares[first], squared_gaps(own, nearest, cols));
    }
  });
  T total = 0;
  for (Index part = 0, row = 0; part < std::min(parts, rows); ++part) {
    T sum = 0;
    for (const Index end = row + rows / parts + (part < rows % parts); row < end; ++row)
      sum += squares[row] * weights(row);
    total += sum;
  }
  return total;
}

// `updated` may be `centres` itself.
template <class T>
void minibatch_update(In<T, 2> X, In<T> weights, In<T, 2> centres, In<int32_t> labels, Out<T, 2> updated,
                      Out<T> counts, int threads) {
  require_batch(X, weights, centres, labels);
  const Index rows = X.shape(0), cols = X.shape(1), clusters = centres.shape(0);
  require_shape(updated, "updated", clusters, cols);
  require_shape(counts, "counts", clusters);
  std::vector<T> gained(clusters);
  for (Index row = 0; row < rows; ++row) gained[labels(row)] += weights(row);
  Team team(threads);
  const Index tasks = std::min<Index>({team.size(), clusters, 1 + rows * cols / (1 << 16)});
  team.for_each(tasks, [&](Index task, int) {
    const Index first = clusters * task / tasks, last = clusters * (task + 1) / tasks;
    const auto scale = [&](Index k, const T* from, T factor) {
      for (Index i = k * cols; i < (k + 1) * cols; ++i) updated.data()[i] = from[i] * factor;
    };
    for (Index k = first; k < last; ++k) scale(k, centres.data(), gained[k] > 0 ? counts(k) : 1);
    for (Index row = 0; row < rows; ++row) {
      const Index k = labels(row);
      if (k < first || k >= last || !(gained[k] > 0)) continue;
      const T* __restrict x = X.data() + row * cols, weight = weights(row);
      T* __restrict sums = updated.data() + k * cols;
      for (Index c = 0; c < cols; ++c) sums[c] += x[c] * weight;
    }
    for (Index k = first; k < last; ++k)
      if (gained[k] > 0) scale(k, updated.data(), 1 / (counts(k) += gained[k]));
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "batch_inertia", batch_inertia<float>, batch_inertia<double>);
  define(module, "minibatch_update", minibatch_update<float>, minibatch_update<double>);
});

}  // namespace
}  // namespace uxl
