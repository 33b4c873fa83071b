// The nearest-neighbour chain (Murtagh, 1983), with SciPy's ties and rounding. A cluster has a whole row of
// distances, which catches up on the merges that it has missed when it is next read. So no column is written.
#include <span>

#include "hierarchy/scipy_distances.hpp"

namespace uxl {
namespace {

constexpr Index kWidth = kLanes<double>;
// In the order of METHODS in hierarchy.py.
enum class Method { kSingle, kComplete, kAverage, kWard, kCount };

// A point's distances to all points: from a matrix, or measured on demand into memory that is used again.
class RowSource {
 public:
  RowSource(Team& team, const ScipyDistances* points, double* matrix, Index rows, Index stride)
      : rows(rows), stride(stride), team_(team), points_(points), matrix_(matrix) {}

  const Index rows, stride;

  double* take(Index row) {
    double* out = matrix_ ? matrix_ + row * stride : measure(row);
    std::fill(out + rows, out + stride, out[row] = kInfinity<double>);
    return out;
  }

  void give_back(double* row) { spare_.push_back(row); }

 private:
  double* measure(Index row) {
    if (spare_.empty()) spare_.push_back(owned_.emplace_back(stride).data());
    double* out = spare_.back();
    spare_.pop_back();
    team_.for_ranges(
        stride, grain_for(16 * points_->cols, ScipyDistances::kRows),
        [&](Index begin, Index end, int) { points_->to_panels<1>(row, begin, end, out + begin, 0); });
    return out;
  }

  Team& team_;
  const ScipyDistances* points_;
  double* matrix_;
  std::vector<Buffer<double>> owned_;
  std::vector<double*> spare_;
};

// The first place of the least value. `count` is a whole number of panels.
Index first_least(const double* values, Index count) {
  constexpr Index kRun = 256;
  double least = kInfinity<double>;
  Index run = -1;
  for (Index first = 0; first < count; first += kRun) {
    Vec<double> even = splat(least), odd = even;
    for (Index i = first; i < std::min(count, first + kRun); i += 2 * kWidth)
      even = min(even, load(values + i)), odd = min(odd, load(values + i + kWidth));
    even = min(even, odd);
    for (int lane = 0; lane < kWidth; ++lane)
      if (even[lane] < least) least = even[lane], run = first;
  }
  if (run < 0) throw std::overflow_error("a distance is not finite");
  return std::find(values + run, values + count, least) - values;
}

// Prim's algorithm. Each point is recorded with the one that joined before it.
void single_linkage(Team& team, RowSource& source, double* out) {
  std::vector<double> reach(source.stride, kInfinity<double>), floors(source.stride, -kInfinity<double>);
  for (Index turn = 0, x = 0; turn + 1 < source.rows; ++turn) {
    if (turn % 16 == 0) team.checkpoint(), team.advance("rows", source.rows, 16);
    double* row = source.take(x);
    reach[x] = floors[x] = kInfinity<double>;
    for (Index i = 0; i < source.stride; i += kWidth)
      store(&reach[i], min(load(&reach[i]), max(load(row + i), load(&floors[i]))));
    source.give_back(row);
    const Index y = first_least(reach.data(), source.stride);
    out[3 * turn] = x, out[3 * turn + 1] = y, out[3 * turn + 2] = reach[y];
    x = y;
  }
}

template <Method kMethod>
class Chain {
 public:
  explicit Chain(RowSource& source)
      : source_(source), rows_(source.rows), seen_(source.rows), sizes_(source.stride, 1) {}

  void run(Team& team, double* out) {
    std::vector<Index> chain;
    for (Index first = 0; Index(merges_.size()) + 1 < source_.rows;) {
      team.checkpoint();
      while (!sizes_[first]) ++first;
      if (chain.empty()) chain.push_back(first);
      const double* from = row(chain.back());
      const Index next = first_least(from, source_.stride), before = chain.size() > 1 ? chain.end()[-2] : -1;
      if (before < 0 || from[next] < from[before]) {
        require(Index(chain.size()) < source_.rows, "the distances are not symmetric");
        chain.push_back(next);
        continue;
      }
      const Index x = std::min(before, chain.back()), y = std::max(before, chain.back());
      if (!sizes_[x] || !sizes_[y]) throw std::overflow_error("rounding has led the chain back to itself");
      *out++ = x, *out++ = y, *out++ = from[before];
      merge({int32_t(x), int32_t(y), from[before], sizes_[x], sizes_[y]});
      chain.resize(chain.size() - 2), team.advance("rows", source_.rows - 1);
    }
  }

 private:
  // The cluster at x joins the one at y, which keeps its place.
  struct Merge {
    int32_t x, y;
    double height, size_x, size_y;

    template <class V>
    UXL_INLINE V update(V to_x, V to_y, V size) const {
      if constexpr (kMethod == Method::kComplete) return max(to_x, to_y);
      if constexpr (kMethod == Method::kAverage) return (size_x * to_x + size_y * to_y) / (size_x + size_y);
      return ward_update(to_x, to_y, height, size_x, size_y, size);
    }
  };

  double* row(Index at) {
    if (!sizes_[at]) throw std::overflow_error("rounding has led the chain back to itself");
    double* const own = rows_[at] = rows_[at] ? rows_[at] : source_.take(at);
    const double size = sizes_[at];
    for (const Merge& missed : std::span(merges_).subspan(seen_[at]))
      own[missed.y] = missed.update(std::exchange(own[missed.x], kInfinity<double>), own[missed.y], size);
    seen_[at] = merges_.size();
    return own;
  }

  void merge(const Merge both) {
    double *const gone = row(both.x), *const kept = row(both.y);
    for (Index i = 0; i < source_.stride; i += kWidth)
      store(kept + i, both.update(load(gone + i), load(kept + i), load(&sizes_[i])));
    source_.give_back(gone);
    sizes_[both.y] += std::exchange(sizes_[both.x], 0);
    merges_.push_back(both);
    seen_[both.y] = merges_.size();
  }

  RowSource& source_;
  std::vector<double*> rows_;
  std::vector<size_t> seen_;
  std::vector<double> sizes_;
  std::vector<Merge> merges_;
};

void link(Team& team, RowSource source, int method, const Out<double, 2>& merges) {
  require(method >= 0 && method < int(Method::kCount), "there is no such method");
  require_shape(merges, "merges", source.rows - 1, 3);
  if (Method(method) == Method::kSingle) single_linkage(team, source, merges.data());
  if (Method(method) == Method::kComplete) Chain<Method::kComplete>(source).run(team, merges.data());
  if (Method(method) == Method::kAverage) Chain<Method::kAverage>(source).run(team, merges.data());
  if (Method(method) == Method::kWard) Chain<Method::kWard>(source).run(team, merges.data());
}

// A row of `merges` has a point from each of two clusters, and their distance.
void link_points(In<double, 2> X, int metric, int method, bool in_matrix, Out<double, 2> merges,
                 int threads) {
  Team team(threads);
  const ScipyDistances points(team, X, metric);
  const Buffer<double> matrix(in_matrix ? points.padded * points.padded : 0);
  if (in_matrix) points.fill(team, matrix.data());
  link(team, RowSource(team, &points, matrix.data(), points.rows, points.padded), method, merges);
}

// Only the upper triangle is read.
void link_matrix(In<double, 2> distances, int method, Out<double, 2> merges, int threads) {
  constexpr Index kSide = 32;
  const Index rows = distances.shape(0), stride = round_up(rows, ScipyDistances::kRows);
  require(rows > 0 && rows <= INT32_MAX, "the matrix is empty, or too long");
  require_shape(distances, "distances", rows, rows);
  Team team(threads);
  const Buffer<double> matrix(rows * stride);
  const double* given = distances.data();
  team.for_ranges(rows, kSide, [&](Index top, Index end, int) {
    for (Index j = 0; j < end; ++j)
      for (Index i = std::max(top, j); i < end; ++i) matrix[i * stride + j] = given[j * rows + i];
    for (Index i = top; i < end; ++i) std::copy_n(given + i * rows + i, rows - i, &matrix[i * stride + i]);
  });
  link(team, RowSource(team, nullptr, matrix.data(), rows, stride), method, merges);
}

const Binding binding([](nb::module_& module) {
  define(module, "link_points", link_points);
  define(module, "link_matrix", link_matrix);
});

}  // namespace
}  // namespace uxl
