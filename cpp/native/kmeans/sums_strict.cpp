// Adds up each cluster's rows in row order and in their own precision, apart for each range of rows, as
// scikit-learn's threads do. `sums` is (ranges, clusters, columns + 1), and ends with the cluster's weight.
#include "kmeans/steps.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Adds the columns from `c` on, in vectors of kWidth and then in ever narrower ones.
template <int kWidth, class T>
UXL_INLINE void add_columns(const T* x, const T* origin, T weight, Index c, Index depth, T* sum) {
  for (; c + kWidth <= depth; c += kWidth) {
    typename VectorOf<T, kWidth>::type value, shift, total;
    std::memcpy(&value, x + c, sizeof value);
    std::memcpy(&shift, origin + c, sizeof shift);
    std::memcpy(&total, sum + c, sizeof total);
    total += (value - shift) * weight;
    std::memcpy(sum + c, &total, sizeof total);
    if (kWidth < kLanes<T>) {
      c += kWidth;
      break;
    }
  }
  if constexpr (kWidth > 2)
    add_columns<kWidth / 2>(x, origin, weight, c, depth, sum);
  else if (c < depth)
    sum[c] += (x[c] - origin[c]) * weight;
}

}  // namespace

// Only the sums that a row joined or left are taken again. `summed` holds the labels that `sums` was taken
// under, at first -1 with zero sums, and is brought up to date. Returns the number of rows that moved.
template <class T>
Index ordered_sums(In<T, 2> X, In<T> weights, In<T> origin, In<int32_t> labels_array, In<int64_t> edges,
                   Out<int32_t> summed_array, Out<T, 3> sums, int threads) {
  const Index rows = X.shape(0), depth = X.shape(1), ranges = sums.shape(0), count = sums.shape(1);
  require_shape(sums, "sums", ranges, count, depth + 1);
  require_shape(origin, "origin", depth);
  require_shape(labels_array, "labels", rows);
  require_shape(summed_array, "the previous labels", rows);
  require_shape(edges, "edges", ranges + 1);
  require(edges(0) == 0 && edges(ranges) == rows && std::is_sorted(edges.data(), edges.data() + ranges + 1),
          "the edges do not divide the rows");
  if (weights.size()) require_shape(weights, "weights", rows);
  const T *data = X.data(), *shift = origin.data(), *w = weights.size() ? weights.data() : nullptr;
  const int32_t* labels = labels_array.data();
  int32_t* summed = summed_array.data();
  Team team(rows * (depth + 8) < (1 << 17) ? std::min(threads, 1) : threads);
  std::atomic<Index> moved = 0;
  team.for_each(ranges, [&](Index range, int) {
    constexpr Index kRun = 32, kBlock = 1024, kAhead = 4;
    const Index begin = edges(range), end = edges(range + 1), width = depth + 1;
    std::vector<uint8_t> stale(count);
    Index changes = 0;
    for (Index first = begin; first < end; first += kRun) {
      const Index last = std::min(end, first + kRun);
      uint32_t differ = 0, highest = 0;
      for (Index i = first; i < last; ++i)
        differ |= labels[i] ^ summed[i], highest = std::max<uint32_t>(highest, labels[i]);
      require(Index(highest) < std::min<Index>(count, INT32_MAX), "a label is out of range");
      for (Index i = first; differ && i < last; ++i) {
        if (labels[i] == summed[i]) continue;
        if (size_t(summed[i]) < size_t(count)) stale[summed[i]] = true;
        stale[summed[i] = labels[i]] = true;
        ++changes;
      }
    }
    if (!changes) return;
    moved += changes;
    T* const own = sums.data() + range * count * width;
    // A private copy, since the sums of neighbouring ranges may share a cache line.
    const Buffer<T> fresh(count * width + 64 / sizeof(T), 0);
    for (Index first = begin; first < end; first += kBlock) {
      team.checkpoint();
      Index members[kBlock + 1], listed = 0;
      for (Index i = first; i < std::min(end, first + kBlock); ++i)
        members[listed] = i, listed += stale[labels[i]];
      for (Index at = 0; at < listed; ++at) {
        const Index i = members[at];
        if (depth >= 16) __builtin_prefetch(data + members[std::min(at + kAhead, listed - 1)] * depth);
        const T weight = w ? w[i] : 1;
        T* sum = fresh.data() + labels[i] * width;
        add_columns<kLanes<T>>(data + i * depth, shift, weight, 0, depth, sum);
        sum[depth] += weight;
      }
    }
    for (Index k = 0; k < count; ++k)
      if (stale[k]) std::copy_n(fresh.data() + k * width, width, own + k * width);
  });
  return moved;
}

template Index ordered_sums(In<float, 2>, In<float>, In<float>, In<int32_t>, In<int64_t>, Out<int32_t>,
                            Out<float, 3>, int);
template Index ordered_sums(In<double, 2>, In<double>, In<double>, In<int32_t>, In<int64_t>, Out<int32_t>,
                            Out<double, 3>, int);

static const Binding binding([](nb::module_& module) {
  define(module, "ordered_sums", ordered_sums<float>, ordered_sums<double>);
});

}  // namespace uxl
