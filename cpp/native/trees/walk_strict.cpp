// Sends rows through many trees. Threads take ranges of rows, copy them into cache, and visit the trees
// in order, so each sum is rounded as a plain loop rounds it. Trees are repacked a batch at a time.
#include "runtime/team.hpp"
#include "trees/borrowed.hpp"
#include "trees/sparse_walk.hpp"

namespace uxl::trees {
namespace {

// The bits of the result, for what X holds.
constexpr int kHasNan = 1, kHasInfinity = 2;
// A small batch stays in cache from its repacking to its walks, but each batch copies X again.
constexpr Index kFewestBatchNodes = 1 << 17, kMostBatchNodes = 1 << 19, kValuesPerBatchNode = 4;
// A range of rows stays in cache while the trees pass. If they are larger than it and its rows are short,
// it is better that a tree stays and the rows pass, in a long range.
constexpr Index kRangeBytes = 1 << 19, kLongRangeBytes = 1 << 21, kLargeTree = 1 << 15, kShortRow = 128;
// Repacking pays from one row for every so many nodes, and never for a handful of rows.
constexpr Index kNodesPerRow = 16, kFewestRepacked = 24;
constexpr Index kColumnsPerTree = 8;
// Sparse rows are made dense, a block at a time, up to so many cells for each entry and for each tree.
constexpr Index kCellsPerEntry = 20, kCellsPerTree = 4;

template <class Real>
int unusual_values(const Real* values, Index count) {
  Int<Real> nan = 0, infinity = 0;
  for (Index i = 0; i < count; ++i)
    nan |= values[i] != values[i], infinity |= std::abs(values[i]) == kInfinity<Real>;
  return nan * kHasNan | infinity * kHasInfinity;
}

// X is contiguous along one axis.
template <class Real>
int unusual_values(const Matrix<Real>& X) {
  int found = 0;
  if (X.col_stride == 1)
    for (Index i = 0; i < X.rows; ++i) found |= unusual_values(X.row(i), X.cols);
  else
    for (Index j = 0; j < X.cols; ++j) found |= unusual_values(X.data + j * X.col_stride, X.rows);
  return found;
}

using Receiver = std::function<void(Index tree, Index first, Index count, const int32_t* leaves)>;

template <class Real>
struct Source {
  // Fills a block, which is contiguous along one axis, from the rows of X that start at `first`.
  std::function<void(Index first, const Matrix<Real>& block)> copy;
  Matrix<Real> X;  // without data if it has to be converted
  bool inspect, by_column;
};

template <class Real, class S>
Source<Real> source(const Matrix<S>& X, bool inspect) {
  const auto copy = [X](Index first, const Matrix<Real>& block) {
    Real* to = const_cast<Real*>(block.data);
    if (X.col_stride == 1 && block.col_stride == 1) {
      if (X.row_stride == X.cols) return void(std::copy_n(X.row(first), block.rows * X.cols, to));
      for (Index i = 0; i < block.rows; ++i) std::copy_n(X.row(first + i), X.cols, to + i * X.cols);
      return;
    }
    if (X.row_stride == 1 && block.row_stride == 1) {
      for (Index j = 0; j < X.cols; ++j)
        std::copy_n(X.data + j * X.col_stride + first, block.rows, to + j * block.col_stride);
      return;
    }
    for (Index top = 0; top < block.rows; top += 16)
      for (Index j = 0; j < X.cols; ++j)
        for (Index i = top; i < std::min(top + 16, block.rows); ++i)
          to[i * block.row_stride + j * block.col_stride] = X(first + i, j);
  };
  const bool by_column = X.row_stride == 1 && X.col_stride != 1;
  if constexpr (std::is_same_v<Real, S>)
    if (!inspect || X.col_stride == 1 || X.row_stride == 1) return {copy, X, inspect, by_column};
  return {copy, {nullptr, X.rows, X.cols, 0, 0}, inspect, by_column};
}

template <class Record, class Real = typename Record::Real>
int walk(const std::vector<Tree<Record>>& trees, const Source<Real>& source, const Receiver& receive,
         nb::list memo, int threads) {
  using Small = SmallTree<Record>;
  const Index rows = source.X.rows, columns = source.X.cols;
  require(columns > 0 && columns < 1 << 30, "X has no columns, or too many");
  const Index total = trees.size();
  const auto is_small = [](const Tree<Record>& tree) { return tree.count < 2 * Small::kMostLeaves; };
  // With many columns, copying a row costs more than its walks, and transposing it more again.
  const bool is_wide = columns > kColumnsPerTree * total;
  const bool uncopied =
      source.X.data && (source.X.col_stride == 1 ? is_wide : columns > 4 * kColumnsPerTree * total);
  const bool tiled = rows >= kFewestRepacked && !is_wide && std::all_of(trees.begin(), trees.end(), is_small);
  const bool upright = tiled || (is_wide && source.by_column);  // a copy lies by column
  const bool may_repack = rows >= kFewestRepacked && (!uncopied || source.X.col_stride == 1);
  Repacked<Record>* const kept =
      may_repack && !tiled ? Repacked<Record>::kept_in(memo, trees, columns) : nullptr;
  Team team(rows * (total + columns / 16) < 2048 ? 1 : threads);
  const Index row_bytes = columns * sizeof(Real);
  const bool rows_pass = total && trees[0].count >= kLargeTree && row_bytes <= kShortRow;
  const Index most = rows_pass ? std::min<Index>(kLongRangeBytes / row_bytes, 1 << 16)
                               : std::clamp<Index>(kRangeBytes / row_bytes,
                                                   uncopied && source.X.col_stride != 1 ? 8192 : 32, 1 << 14);
  const Index batch_nodes =
      std::clamp(rows * columns / kValuesPerBatchNode, kFewestBatchNodes, kMostBatchNodes);
  const Index even = ceil_div(rows, round_up(ceil_div(std::max<Index>(rows, 1), most), team.size()));
  const Index range = tiled ? std::min(round_up(even, Small::kRows), 16 * Small::kRows) : even;
  const Index block_rows = tiled ? Small::kRows : range;
  Scratch<Real> blocks(team, uncopied ? 1 : block_rows * columns);
  std::vector<Buffer<int32_t>> places(team.size());
  Repacked<Record> passing{{}, std::vector<uint8_t>(total), {}};
  std::vector<CompactTree<Record>>& compact = (kept ? *kept : passing).trees;
  std::vector<uint8_t>& packed = (kept ? *kept : passing).is_packed;
  Buffer<Small> small;
  std::atomic<int> seen = 0;

  for (Index first = 0, last = 0; first < total && rows; first = last) {
    const auto repays = [&](Index t) {
      return kept || (may_repack && rows * kNodesPerRow >= trees[t].count);
    };
    Index nodes = 0;
    for (; last < total && (nodes < batch_nodes || (last - first) % team.size()); ++last)
      nodes += repays(last) ? trees[last].count + 64 : 0;
    const Index base = kept ? 0 : first;  // the first tree in `compact`
    if (nodes && !std::all_of(&packed[first], packed.data() + last, std::identity())) {
      tiled ? small.reserve(last - first) : compact.resize(std::max<size_t>(compact.size(), last - first));
      team.for_ranges(
          last - first, ceil_div(4096 * (last - first), nodes), [&](Index begin, Index end, int slot) {
            for (Index t = first + begin; t < first + end; ++t)
              packed[t] = repays(t) && (tiled ? small[t - first].pack(trees[t], columns)
                                              : compact[t - base].pack(trees[t], columns, places[slot]));
          });
    }
    const auto through_batch = [&](Index top, const Matrix<Real>& block, bool has_nan) {
      int32_t leaves[kMostWalks];
      for (Index t = first, next; t < last; t = next) {
        next = t + 1;
        while (!packed[t] && next < last && !packed[next] && (next - t + 1) * block.rows <= kMostWalks)
          ++next;
        if (!tiled) team.checkpoint();
        for (Index i = 0; i < block.rows; i += kMostWalks) {
          Matrix<Real> part = block;
          part.data = block.row(i), part.rows = std::min(kMostWalks, block.rows - i);
          if (!packed[t])
            walk_in_place(trees.data(), t, next, part, leaves);
          else if (tiled)
            small[t - first].walk(part.data, leaves);
          else
            compact[t - base].walk(trees[t], part, has_nan, leaves);
          for (Index each = t; each < next; ++each)
            receive(each, top + i, part.rows, leaves + (each - t) * part.rows);
        }
      }
    };
    team.for_ranges(rows, range, [&](Index begin, Index end, int slot) {
      if (uncopied) {
        const Matrix<Real> block{source.X.row(begin), end - begin, columns, source.X.row_stride,
                                 source.X.col_stride};
        const int unusual = source.inspect ? unusual_values(block) : kHasNan;
        if (unusual) seen |= unusual;
        return through_batch(begin, block, unusual & kHasNan);
      }
      Real* values = blocks[slot];
      for (Index top = begin; top < end; top += block_rows) {
        const Index count = std::min(block_rows, end - top), size = (tiled ? block_rows : count) * columns;
        const Matrix<Real> block{values, count, columns, upright ? 1 : columns,
                                 tiled     ? block_rows
                                 : upright ? count
                                           : 1};
        if (count * columns < size) std::fill_n(values, size, 0);
        source.copy(top, block);
        const int unusual = unusual_values(values, size);
        if (unusual) seen |= unusual;
        through_batch(top, block, unusual & kHasNan);
      }
    });
  }
  return seen;
}

template <class Record>
int walk(const std::vector<Tree<Record>>& trees, const SparseRows& X, const Receiver& receive, nb::list memo,
         int threads) {
  require(X.cols > 0 && X.cols < 1 << 30, "X has no columns, or too many");
  const Index entries = X.entries(), total = trees.size();
  if (X.rows * X.cols <= kCellsPerEntry * entries + kCellsPerTree * total * X.rows) {
    const auto copy = [X](Index first, const Matrix<float>& block) {
      float* to = const_cast<float*>(block.data);
      std::fill_n(to, (block.rows - 1) * block.row_stride + (X.cols - 1) * block.col_stride + 1, 0);
      for (Index i = 0; i < block.rows; ++i)
        for (Index k = X.starts[first + i]; k < X.starts[first + i + 1]; ++k)
          to[i * block.row_stride + X.indices[k] * block.col_stride] = X.values[k];
    };
    return walk(trees, Source<float>{copy, {nullptr, X.rows, X.cols, 0, 0}, false, false}, receive, memo,
                threads);
  }
  Team team(threads);
  std::vector<RowSet> sets(team.size());
  team.for_ranges(X.rows, RowSet::kRows, [&](Index begin, Index end, int slot) {
    sets[slot].take(X, begin, end - begin);
    for (Index t = 0; t < total; ++t) {
      int32_t leaves[RowSet::kRows];
      sets[slot].walk(trees[t], t, leaves), receive(t, begin, end - begin, leaves);
    }
  });
  return 0;
}

using Sums = nb::ndarray<double, nb::ndim<2>, nb::device::cpu>;

// Calls `use` with the trees, whose records are all like the first one's.
template <class Use>
int with_trees(Borrowed& borrowed, const nb::list& nodes, Use use) {
  if (nodes.size() && borrowed.item_size(nodes[0]) == sizeof(WideNode))
    return use(borrowed.trees<WideNode>(nodes));
  return use(borrowed.trees<Node>(nodes));
}

template <class Rows>
int leaves_of(const Rows& X, Index rows, nb::list nodes, Out<int64_t, 2> out, int threads) {
  require_shape(out, "out", nodes.size(), rows);
  Borrowed borrowed;
  const Receiver receive = [to = out.data(), rows](Index tree, Index first, Index count,
                                                   const int32_t* leaves) {
    std::copy_n(leaves, count, to + tree * rows + first);
  };
  return with_trees(borrowed, nodes,
                    [&](auto trees) { return walk(trees, X, receive, nb::list(), threads); });
}

// A leaf has `width` values. The trees take turns over the groups of that many columns of `out`.
template <class Rows>
int sums_of(const Rows& X, Index rows, nb::list nodes, nb::list values, Index width, double scale,
            Out<double, 2> out, nb::list memo, int threads) {
  const Index pitch = out.shape(1);
  require_shape(out, "out", rows, pitch);
  require(width > 0 && pitch > 0 && pitch % width == 0 && values.size() == nodes.size(),
          "the shapes disagree");
  Borrowed borrowed;
  std::vector<std::pair<const double*, Index>> held;
  for (nb::handle array : values) held.push_back(borrowed.items<double>(array));
  const Receiver receive = [&, sums = out.data()](Index tree, Index first, Index count,
                                                  const int32_t* leaves) {
    const double* __restrict from = held[tree].first, factor = scale;
    double* __restrict to = sums + first * pitch + (pitch == width ? 0 : tree * width % pitch);
    const auto add = [=, pitch = pitch](auto size) {
      for (Index i = 0; i < count; ++i)
        for (Index k = 0; k < size; ++k) to[i * pitch + k] += factor * from[leaves[i] * size + k];
    };
    width == 1   ? add(std::integral_constant<Index, 1>())
    : width == 2 ? add(std::integral_constant<Index, 2>())
                 : add(width);
  };
  return with_trees(borrowed, nodes, [&](auto trees) {
    for (size_t t = 0; t < trees.size(); ++t) {
      if (held[t].second != trees[t].count * width) damaged(t, "its values do not match its nodes");
      if (held[t].second >= kLargeTree) trees[t].values = held[t].first, trees[t].width = width;
    }
    return walk(trees, X, receive, memo, threads);
  });
}

// Given `inspect`, each function returns the bits for what X holds.
template <class S>
int tree_leaves(Strided<S> X, nb::list nodes, bool inspect, Out<int64_t, 2> out, int threads) {
  return leaves_of(source<float>(matrix(X), inspect), X.shape(0), nodes, out, threads);
}

template <class S>
int tree_sums(Strided<S> X, nb::list nodes, nb::list values, Index width, double scale, bool inspect,
              Out<double, 2> out, nb::list memo, int threads) {
  return sums_of(source<float>(matrix(X), inspect), X.shape(0), nodes, values, width, scale, out, memo,
                 threads);
}

// These two take a CSR matrix, and do nothing if it holds NaN or infinity.
int sparse_tree_leaves(In<float> entries, In<int32_t> columns, In<int32_t> starts, Index cols, nb::list nodes,
                       Out<int64_t, 2> out, int threads) {
  const SparseRows X = compressed(entries, columns, starts, cols);
  const int found = unusual_values(X.values, X.entries());
  return found ? found : leaves_of(X, X.rows, nodes, out, threads);
}

int sparse_tree_sums(In<float> entries, In<int32_t> columns, In<int32_t> starts, Index cols, nb::list nodes,
                     nb::list values, Index width, double scale, Out<double, 2> out, nb::list memo,
                     int threads) {
  const SparseRows X = compressed(entries, columns, starts, cols);
  const int found = unusual_values(X.values, X.entries());
  return found ? found : sums_of(X, X.rows, nodes, values, width, scale, out, memo, threads);
}

// `known` has a set for each column, or is empty. The trees take turns over the columns of `out`.
int boosted_sums(Strided<double> X_array, nb::list nodes, nb::list sets, In<uint32_t, 2> known, Sums out,
                 nb::list memo, int threads) {
  const Matrix<double> X = matrix(X_array);
  const Index outputs = out.shape(1), row_stride = out.stride(0), col_stride = out.stride(1);
  require_shape(out, "out", X.rows, outputs);
  require(outputs > 0 && sets.size() == (known.size() ? nodes.size() : 0), "the shapes disagree");
  if (known.size()) require_shape(known, "known", X.cols, kSetWords);
  Borrowed borrowed;
  auto trees = borrowed.trees<BoostedNode>(nodes);
  for (size_t t = 0; t < sets.size(); ++t) {
    const auto [words, count] = borrowed.items<uint32_t>(sets[t]);
    trees[t].sets = words, trees[t].set_count = count / kSetWords, trees[t].known = known.data();
  }
  const Receiver receive = [&, sums = out.data()](Index tree, Index first, Index count,
                                                  const int32_t* leaves) {
    const BoostedNode* from = trees[tree].nodes;
    double* to = sums + first * row_stride + tree % outputs * col_stride;
    const Index step = row_stride;
    _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i) to[i * step] += from[leaves[i]].value;
  };
  return walk(trees, source<double>(X, false), receive, memo, threads);
}

const Binding binding([](nb::module_& module) {
  define(module, "tree_leaves", tree_leaves<float>, tree_leaves<double>);
  define(module, "tree_sums", tree_sums<float>, tree_sums<double>);
  define(module, "sparse_tree_leaves", sparse_tree_leaves);
  define(module, "sparse_tree_sums", sparse_tree_sums);
  define(module, "boosted_sums", boosted_sums);
});

}  // namespace
}  // namespace uxl::trees
