// The ordering of OPTICS (Ankerst and others, 1999), with scikit-learn's ties and rounding.
// The rows that wait lie in blocks of [column][place], and the last of them fills each place that is left.
#include "hierarchy/scipy_distances.hpp"
#include "neighbours/norm.hpp"

namespace uxl {
namespace {

constexpr Index kBlock = 64, kWidth = kLanes<double>;

class Optics {
 public:
  Optics(const In<double, 2>& X, double p, double radius, double margin, double* reach, int64_t* predecessors)
      : norm_(p),
        X_(X.data()),
        cols_(X.shape(1)),
        count_(X.shape(0)),
        radius_(radius),
        margin_(margin),
        reach_(reach),
        predecessors_(predecessors),
        blocks_(round_up(count_, kBlock) * cols_, 0),
        gates_(round_up(count_, kBlock), -1),
        rows_(count_),
        fronts_(ceil_div(count_, kBlock)) {
    for (Index row = 0; row < count_; ++row) {
      for (Index c = 0; c < cols_; ++c) value(row, c) = X_[row * cols_ + c];
      rows_[row] = row, reach[row] = kInfinity<double>, predecessors[row] = -1,
      gates_[row] = gate(radius + margin);
    }
    for (size_t block = 0; block < fronts_.size(); ++block) summarise(block);
  }

  std::atomic<bool> is_in_doubt = false;

  // The waiting row of the least reach, and the first among equals.
  Index remove_next() {
    const Front next = *std::min_element(fronts_.begin(), fronts_.begin() + ceil_div(count_, kBlock));
    const Index last = --count_;
    for (Index c = 0; c < cols_; ++c) value(next.place, c) = value(last, c);
    rows_[next.place] = rows_[last], gates_[next.place] = gates_[last], gates_[last] = -1;
    summarise(next.place / kBlock), summarise(last / kBlock);
    return next.row;
  }

  void expand(Team& team, Index row, double core) {
    const double *x = X_ + row * cols_, least = norm_.reduce(core) * (1 - 1e-12);
    team.for_ranges(
        ceil_div(count_, kBlock), grain_for(8 * kBlock * cols_, 1), [&](Index begin, Index end, int) {
          alignas(64) double reduced[kBlock];
          for (Index block = begin; block < end; ++block) {
            norm_.to_block(x, &blocks_[block * kBlock * cols_], kBlock, kBlock, cols_, reduced);
            for (Index i = 0; i < kBlock; i += kWidth)
              for_each_bit(
                  lanes_at_least(load(&gates_[block * kBlock + i]), max(splat(least), load(reduced + i))),
                  [&](int lane) { offer(row, core, block * kBlock + i + lane, reduced[i + lane]); });
          }
        });
  }

 private:
  struct Front {
    double reach;
    Index row, place;

    bool operator<(const Front& other) const {
      return reach == other.reach ? row < other.row : reach < other.reach;
    }
  };

  double& value(Index place, Index c) {
    return blocks_[(place / kBlock * cols_ + c) * kBlock + place % kBlock];
  }
  double gate(double distance) const { return norm_.reduce(distance * (1 + 1e-12) + 2e-15); }

  void summarise(Index block) {
    Front front{kInfinity<double>, INT64_MAX, 0};
    for (Index place = block * kBlock; place < std::min(count_, (block + 1) * kBlock); ++place)
      front = std::min(front, {reach_[rows_[place]], rows_[place], place});
    fronts_[block] = front;
  }

  // scikit-learn rounds every reach to 15 decimals, as NumPy does it.
  static double rounded(double value) { return std::nearbyint(value * 1e15) / 1e15; }

  void offer(Index source, double core, Index place, double reduced) {
    const Index row = rows_[place];
    double distance = norm_.root(reduced);
#if defined(__aarch64__)
    if (norm_.euclidean()) distance = scipy_euclidean(X_ + source * cols_, X_ + row * cols_, cols_);
#endif
    const double reach = rounded(max(core, distance));
    if (!(reach < reach_[row])) return;
    if (std::abs(distance - radius_) < margin_) is_in_doubt = true;
    if (distance > radius_) return;
    reach_[row] = reach, predecessors_[row] = source, gates_[place] = gate(reach);
    fronts_[place / kBlock] = std::min(fronts_[place / kBlock], {reach, row, place});
  }

  const Norm norm_;
  const double* X_;
  const Index cols_;
  Index count_;
  const double radius_, margin_;
  double* reach_;
  int64_t* predecessors_;
  Buffer<double> blocks_;
  std::vector<double> gates_;  // no larger reduced distance can lower the reach at a place
  std::vector<int32_t> rows_;
  std::vector<Front> fronts_;
};

// Returns false, with no result, if a pair that matters is within `margin` of the radius.
bool optics_order(In<double, 2> X, In<double> core, double p, double radius, double margin,
                  Out<int64_t> order, Out<double> reach, Out<int64_t> predecessors, int threads) {
  const Index rows = X.shape(0);
  require(rows <= INT32_MAX && X.shape(1) > 0, "X has no columns, or is too long");
  require(p == 1 || p == 2 || p == kInfinity<double>, "p must be one, two or infinity");
  require(radius >= 0 && margin >= 0, "the radius and its margin must not be negative");
  require_shape(core, "core", rows);
  require_shape(order, "order", rows);
  require_shape(reach, "reach", rows);
  require_shape(predecessors, "predecessors", rows);
  Team team(threads);
  Optics optics(X, p, radius, margin, reach.data(), predecessors.data());
  for (Index turn = 0; turn < rows && !optics.is_in_doubt; ++turn) {
    team.checkpoint(), team.advance("rows", rows);
    const Index row = order(turn) = optics.remove_next();
    if (core(row) < kInfinity<double>) optics.expand(team, row, core(row));
  }
  return !optics.is_in_doubt;
}

const Binding binding([](nb::module_& module) { define(module, "optics_order", optics_order); });

}  // namespace
}  // namespace uxl
