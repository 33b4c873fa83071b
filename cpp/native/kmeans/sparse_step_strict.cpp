// One Lloyd step on a CSR matrix, rounded as scikit-learn's. The centres are transposed,
// table[column][centre], so that an entry meets all of them in a few vectors. Each range of rows has sums of
// its own.
#include "runtime/module.hpp"
#include "runtime/team.hpp"
#include "trees/codes.hpp"

namespace uxl {
namespace {

constexpr Index kRowsPerCheck = 4096, kMostVectors = 4;

template <class T>
struct Table {
  T* values;
  Index pitch, count;
  std::vector<T> norms;  // filled up with infinity

  // `scores` has room for whole vectors. The first of equal centres wins.
  UXL_INLINE int32_t nearest(const Compressed<T>& X, Index row, T* scores) const {
    Vec<T> least = splat(std::numeric_limits<T>::max());
    const auto score = [&]<int kVectors>(Index first) {
      Vec<T> sums[kVectors] = {};
      for (Index k = X.starts[row], end = X.starts[row + 1]; k < end; ++k) {
        const T* line = values + X.indices[k] * pitch + first;
        UXL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] += load(line + v * kLanes<T>) * X.values[k];
      }
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Vec<T> own = load(&norms[first + v * kLanes<T>]) - 2 * sums[v];
        store(scores + first + v * kLanes<T>, own), least = min(least, own);
      }
    };
    for (Index first = 0; first < count; first += kMostVectors * kLanes<T>) {
      const Index vectors = ceil_div(count - first, kLanes<T>);
      vectors == 1   ? score.template operator()<1>(first)
      : vectors == 2 ? score.template operator()<2>(first)
      : vectors == 3 ? score.template operator()<3>(first)
                     : score.template operator()<kMostVectors>(first);
    }
    least = splat(trees::fold(least, trees::kLeast));
    for (Index first = 0; first < count; first += kLanes<T>)
      if (const unsigned found = lanes_at_least(least, load(scores + first)))
        return std::min(first + std::countr_zero(found), count - 1);
    return 0;
  }
};

// Labels the rows. Unless `means` is empty, the rows between two `edges` are added up in order, and then
// those parts are, to give each cluster's weight, mean and shift. Returns false, with only the labels set, if
// a cluster is empty. `table` has a row for each column and one more, and `parts` is left at zero, as it must
// be found.
template <class T>
bool sparse_lloyd_step(In<T> values, In<int32_t> indices, In<int32_t> starts, In<T> weights, In<T, 2> centres,
                       In<T> norms, In<int64_t> edges, Out<T, 2> table_array, Out<T, 3> parts,
                       Out<int32_t> labels, Out<T, 2> means, Out<T> sizes, Out<T> shifts, int threads) {
  const Index count = centres.shape(0), width = centres.shape(1), ranges = Index(edges.size()) - 1;
  const Compressed<T> X = compressed(values, indices, starts, width);
  const Index pitch = table_array.shape(1), padded = round_up(count, kLanes<T>);
  const bool updates = means.size() > 0;
  require(
      count > 0 && width > 0 && pitch >= count && Index(table_array.size()) >= (width - 1) * pitch + padded,
      "there are no centres, or the table is too small");
  require(
      ranges > 0 && edges(0) == 0 && edges(ranges) == X.rows && std::is_sorted(&edges(0), &edges(ranges) + 1),
      "the edges do not cover the rows");
  require_shape(weights, "weights", X.rows), require_shape(labels, "labels", X.rows);
  require_shape(norms, "norms", count);
  if (updates) {
    require_shape(parts, "parts", ranges - 1, count, width), require_shape(means, "means", count, width);
    require_shape(sizes, "sizes", count), require_shape(shifts, "shifts", count);
  }
  Table<T> table{table_array.data(), pitch, count, std::vector<T>(padded, kInfinity<T>)};
  std::copy_n(norms.data(), count, table.norms.begin());
  Team team(X.entries() + count * width < 1 << 14 ? 1 : threads);
  team.for_ranges(width, grain_for(4 * count, 256), [&](Index begin, Index end, int) {
    for (Index left = begin; left < end; left += 64)
      for (Index c = 0; c < count; ++c)
        for (Index j = left, last = std::min(left + 64, end); j < last; ++j)
          table.values[j * pitch + c] = centres(c, j);
    for (Index c = 0; updates && c < count; ++c) std::fill(&means(c, 0) + begin, &means(c, 0) + end, 0);
  });
  const auto sums_of = [&](Index range) { return range ? &parts(range - 1, 0, 0) : means.data(); };
  std::vector<std::vector<T>> totals(ranges);
  team.for_each(ranges, [&](Index range, int) {
    const Compressed<T> rows = X;
    std::vector<T> scores(padded), own(count);
    for (Index i = edges(range), end = edges(range + 1); i < end; ++i) {
      if (i % kRowsPerCheck == 0) team.checkpoint();
      const Index label = labels(i) = table.nearest(rows, i, scores.data());
      if (!updates) continue;
      T* __restrict sums = sums_of(range) + label * width, weight = weights(i);
      own[label] += weight;
      rows.scatter(i, [=](Index j, T value) { sums[j] += value * weight; });
    }
    totals[range] = std::move(own);
  });
  if (!updates) return true;
  team.for_ranges(count, grain_for(4 * width, 1), [&](Index begin, Index end, int) {
    for (Index c = begin; c < end; ++c) {
      T* __restrict mean = &means(c, 0);
      sizes(c) = totals[0][c];
      for (Index range = 1; range < ranges; ++range) {
        T* __restrict part = sums_of(range) + c * width;
        for (Index j = 0; j < width; ++j) mean[j] += std::exchange(part[j], 0);
        sizes(c) += totals[range][c];
      }
      const T scale = T(1.0 / sizes(c)), *before = &centres(c, 0);
      Vec<T> squares{};
      Index j = 0;
      for (; j + kLanes<T> <= width; j += kLanes<T>) {
        const Vec<T> own = load(mean + j) * scale, step = own - load(before + j);
        store(mean + j, own), squares += step * step;
      }
      for (; j < width; ++j) mean[j] *= scale, squares[0] += (mean[j] - before[j]) * (mean[j] - before[j]);
      shifts(c) = std::sqrt(sum_lanes(squares));
    }
  });
  return std::all_of(sizes.data(), sizes.data() + count, [](T size) { return size > 0; });
}

const Binding binding([](nb::module_& module) {
  define(module, "sparse_lloyd_step", sparse_lloyd_step<float>, sparse_lloyd_step<double>);
});

}  // namespace
}  // namespace uxl
