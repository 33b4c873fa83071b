// One Lloyd step that visits only the rows whose label may change, by Hamerly's bounds, and updates the
// clusters' sums from the rows that moved. The caller keeps the state between steps, in flat arrays.
#include "kmeans/centres.hpp"
#include "kmeans/margins.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

struct Move {
  int32_t row, from;
};

// Each thread owns some clusters and takes the moves in row order, so the sums do not depend on the
// thread count. A row of `sums` holds the weighted offsets, the weight, and the members with a weight.
template <class T>
void apply_moves(Team& team, const Matrix<T>& X, const double* weights, const T* origin,
                 const int32_t* labels, const std::vector<std::vector<Move>>& moves, Index moved, Index count,
                 double* sums) {
  const Index depth = X.cols, owners = moved * depth < (1 << 16) ? 1 : std::min<Index>(team.size(), count);
  team.for_each(owners, [&](Index owner, int) {
    const Index lowest = count * owner / owners, end = count * (owner + 1) / owners;
    const auto add = [&](Index row, Index cluster, double sign) {
      const double weight = sign * (weights ? weights[row] : 1);
      if (cluster < lowest || cluster >= end || weight == 0) return;
      double* sum = sums + cluster * (depth + 2);
      const T* x = X.row(row);
      Index c = 0;
      for (; X.col_stride == 1 && c + kLanes<double> <= depth; c += kLanes<double>)
        store(sum + c, load(sum + c) + weight * (load_as<double>(x + c) - load_as<double>(origin + c)));
      for (; c < depth; ++c) sum[c] += weight * (double(x[c * X.col_stride]) - origin[c]);
      sum[depth] += weight;
      if ((sum[depth + 1] += sign) == 0) std::fill_n(sum, depth + 1, 0.0);
    };
    for (const auto& part : moves) {
      team.checkpoint();
      for (const Move move : part) add(move.row, move.from, -1), add(move.row, labels[move.row], 1);
    }
  });
}

// `margins` holds, for each row, a lower bound on how much further its second centre is than its own.
// A first step has labels of -1 and zero sums. Returns the rows that moved, or -1 if X is not finite.
template <class T>
Index lloyd_step(Strided<T> X_array, In<double> weights, In<T> origin, In<double, 2> before,
                 In<double, 2> after, Out<int32_t> labels_array, Out<T> margins_array, Out<double, 2> sums,
                 int threads) {
  const Matrix<T> X = matrix(X_array);
  const Index count = after.shape(0);
  require(count > 0 && count <= INT32_MAX && X.rows <= INT32_MAX, "the centres or rows are out of range");
  require_shape(after, "centres", count, X.cols);
  require_shape(before, "the previous centres", count, X.cols);
  require_shape(origin, "origin", X.cols);
  require_shape(labels_array, "labels", X.rows);
  require_shape(margins_array, "margins", X.rows);
  require_shape(sums, "sums", count, X.cols + 2);
  const double* w = optional_weights(weights, X.rows);
  int32_t* labels = labels_array.data();
  T* margins = margins_array.data();
  Team team(threads);
  const Centres<T> centres(X, origin.data(), after.data(), count);
  const std::vector<T> used = margins_used<T>(before.data(), after.data(), count, X.cols, 0);
  const Index grain = step_grain<T>(X.rows);
  std::vector<std::vector<Move>> moves(ceil_div(X.rows, grain));
  Scratch<T> scratch(team, centres.scratch_size());
  Scratch<int32_t> lists(team, grain);
  std::atomic<bool> finite = true;
  team.for_ranges(X.rows, grain, [&](Index begin, Index end, int slot) {
    const Index listed = spend_margins(used, labels, margins, begin, end, lists[slot]);
    Nearest<T> nearest;
    std::vector<Move> moved;
    for (Index first = 0; first < listed; first += kPanel<T>) {
      if (count * X.cols > (1 << 16)) team.checkpoint();
      const Index rows = std::min(kPanel<T>, listed - first);
      const int32_t* row_of = lists[slot] + first;
      const auto pack = [&](const T* shift) { gather_panel(X, row_of, rows, shift, scratch[slot]); };
      if (!centres.assign(scratch[slot], rows, pack, [&](Index lane) { return row_of[lane]; }, nearest))
        finite = false;
      for (Index lane = 0; lane < rows; ++lane) {
        const int32_t i = row_of[lane];
        margins[i] = nearest.lower[lane] * kRoundDown<T> - nearest.upper[lane];
        if (labels[i] != nearest.label[lane]) moved.push_back({i, labels[i]});
        labels[i] = int32_t(nearest.label[lane]);
      }
    }
    moves[begin / grain] = std::move(moved);
  });
  Index moved = 0;
  for (const auto& part : moves) moved += part.size();
  apply_moves(team, X, w, origin.data(), labels, moves, moved, count, sums.data());
  return finite ? moved : -1;
}

const Binding binding([](nb::module_& module) {
  define(module, "lloyd_step", lloyd_step<float>, lloyd_step<double>);
});

}  // namespace
}  // namespace uxl
