// Builds a kd-tree by scikit-learn's rule: each node splits at the median of its widest column, with ties
// broken by row. A node's keys are copied beside its rows, so the selection reads memory in order.
#include <string_view>

#include "neighbours/tree.hpp"

namespace uxl {
namespace {

struct Keyed {
  double key;
  int64_t row;
};

// Puts the `middle` smallest of some rows first, by the key data[row * cols + column] and then by row.
using Partition = int (*)(const double* data, int64_t* rows, Index column, Index middle, Index cols,
                          Index count);

struct Builder {
  const double* data;
  Index cols, nodes;
  double *lower, *upper;
  Keyed* items;
  // Each C++ library leaves the two sides in an order of its own, so the caller may bring another's
  // selection.
  Partition partition;
  double* keys;  // for that, by row
  int64_t* order;

  // Widens a box in kWidth columns, from `c`, to hold some rows.
  template <int kWidth>
  void widen(Index begin, Index end, Index c, double* low, double* high) const {
    typename VectorOf<double, kWidth>::type least, most, x;
    std::memcpy(&least, low + c, sizeof x);
    std::memcpy(&most, high + c, sizeof x);
    for (Index i = begin; i < end; ++i) {
      std::memcpy(&x, data + items[i].row * cols + c, sizeof x);
      least = min(least, x), most = max(most, x);
    }
    std::memcpy(low + c, &least, sizeof x);
    std::memcpy(high + c, &most, sizeof x);
  }

  void split(Node node) const {
    constexpr Index kCachedRows = 128;
    double *low = lower + node.id * cols, *high = upper + node.id * cols;
    std::fill_n(low, cols, kInfinity<double>);
    std::fill_n(high, cols, -kInfinity<double>);
    for (Index begin = node.begin; begin < node.end; begin += kCachedRows) {
      const Index end = std::min(begin + kCachedRows, node.end);
      Index c = 0;
      for (; c + kLanes<double> <= cols; c += kLanes<double>) widen<kLanes<double>>(begin, end, c, low, high);
      for (; c + 2 <= cols; c += 2) widen<2>(begin, end, c, low, high);
      if (c < cols) widen<1>(begin, end, c, low, high);
    }
    if (node.id >= nodes / 2) return;
    Index widest = 0;
    for (Index c = 1; c < cols; ++c)
      if (high[c] - low[c] > high[widest] - low[widest]) widest = c;
    for (Index i = node.begin; i < node.end; ++i) {
      items[i].key = data[items[i].row * cols + widest];
      require(items[i].key == items[i].key, "X holds NaN");
    }
    select(node.begin, node.child(true).begin, node.end);
  }

  void select(Index begin, Index middle, Index end) const {
    const auto before = [](const Keyed& a, const Keyed& b) {
      return a.key == b.key ? a.row < b.row : a.key < b.key;
    };
    if (!partition) return std::nth_element(items + begin, items + middle, items + end, before);
    for (Index i = begin; i < end; ++i) keys[order[i] = items[i].row] = items[i].key;
    partition(keys, order + begin, 0, middle - begin, 1, end - begin);
    for (Index i = begin; i < end; ++i) items[i].row = order[i];
  }

  void grow(Node node) const {
    split(node);
    if (node.id < nodes / 2) grow(node.child(false)), grow(node.child(true));
  }
};

void build(In<double, 2> X, Out<int64_t> order, Out<double, 3> bounds, int threads, Partition partition) {
  constexpr Index kRowsPerTask = 2048;
  const Index rows = X.shape(0), cols = X.shape(1), nodes = bounds.shape(1);
  require(cols >= 1, "X has no columns");
  require_shape(order, "order", rows);
  require_shape(bounds, "bounds", 2, nodes, cols);
  require_tree_shape(rows, nodes);
  Team team(threads);
  const Buffer<Keyed> items(rows);
  for (Index i = 0; i < rows; ++i) items[i].row = i;
  const Buffer<double> keys(partition ? rows : 0);
  double *const lower = bounds.data(), *const upper = lower + nodes * cols;
  const Builder builder{X.data(),     cols,      nodes,       lower,       upper,
                        items.data(), partition, keys.data(), order.data()};
  Index width = 1;
  for (; rows > width * kRowsPerTask && 2 * width <= nodes; width *= 2)
    team.for_each(width, [&](Index i, int) { builder.split(node_at(width - 1 + i, rows)); });
  team.for_each(width, [&](Index i, int) { builder.grow(node_at(width - 1 + i, rows)); });
  for (Index i = 0; i < rows; ++i) order.data()[i] = items[i].row;
}

void kd_tree(In<double, 2> X, Out<int64_t> order, Out<double, 3> bounds, int threads) {
  build(X, order, bounds, threads, nullptr);
}

// The capsule holds a Partition, and Cython has named it by its signature.
void kd_tree_by(In<double, 2> X, Out<int64_t> order, Out<double, 3> bounds, int threads,
                nb::capsule partition) {
  const char* const signature = partition.name();
  require(signature && std::string_view(signature).starts_with("int (double const *, "),
          "the capsule holds no partition");
  build(X, order, bounds, threads, reinterpret_cast<Partition>(partition.data()));
}

template <class T>
bool all_finite(In<T> values, int threads) {
  Team team(threads);
  std::atomic<bool> finite = true;
  team.for_ranges(values.size(), 1 << 17, [&](Index i, Index end, int) {
    Vec<T> even{}, odd{};
    for (; i + 2 * kLanes<T> <= end; i += 2 * kLanes<T>)
      even += load(values.data() + i) * 0, odd += load(values.data() + i + kLanes<T>) * 0;
    T zero = sum_lanes(even + odd);
    for (; i < end; ++i) zero += values.data()[i] * 0;
    if (zero != 0) finite = false;
  });
  return finite;
}

const Binding binding([](nb::module_& module) {
  define(module, "kd_tree", kd_tree, kd_tree_by);
  define(module, "all_finite", all_finite<float>, all_finite<double>);
});

}  // namespace
}  // namespace uxl
