// Prim's algorithm on mutual reachability in many columns, with the edges and order of the quadratic loop.
// A row that joins offers itself to its listed neighbours. Once the cheapest edge is as long as the last of
// those, it meets the rest, in a batch, by a float32 product with the panels of the rows that still wait.
#include <numeric>
#include <queue>

#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr Index kRows = kPanel<float>, kBatch = 16 * kTileRows, kRun = 128;

class Prim {
 public:
  Prim(Team& team, const Matrix<double>& X, const double* origin, double scale, const double* core,
       double alpha)
      : team_(team),
        X_(X),
        core_(core),
        alpha_(alpha),
        scale_(scale),
        singles_(X.rows * X.cols),
        panels_(round_up(X.rows, kRows) * X.cols),
        batch_(kBatch * X.cols),
        norms_(X.rows),
        gates_(round_up(X.rows, kRows)),
        reach_(round_up(X.rows, kRun), kInfinity<double>),
        cheapest_(ceil_div(X.rows, kRun), kInfinity<double>),
        sources_(X.rows),
        places_(X.rows),
        waiting_(X.rows) {
    // A product's error is at most this share of the two squared norms.
    const double kept = 1 - (X.cols + 16) * 0x1p-23;
    for (Index row = 0; row < X.rows; ++row) {
      double norm = 0;
      for (Index c = 0; c < X.cols; ++c) {
        const double value = singles_[row * X.cols + c] = (X(row, c) - origin[c]) * scale;
        norm += value * value;
      }
      require(norm <= 1e18, "a row is not finite, or not scaled");
      norms_[row] = kept * norm / 2;
    }
    std::iota(waiting_.begin(), waiting_.end(), 0);
    pack();
  }

  void run(const int64_t* near, const double* distances, Index k, int64_t* sources, int64_t* joined,
           double* costs) {
    joined_ = joined;
    for (Index turn = 0, row = 0;; row = next()) {
      if (turn % 64 == 0) team_.checkpoint(), team_.advance("rows", X_.rows, 64);
      joined[turn] = row, sources[turn] = joined[sources_[row]], costs[turn] = reach_[row];
      gates_[std::exchange(places_[row], -1)] = kInfinity<float>;
      reach_[row] = kInfinity<double>, summarise(row / kRun);
      if (turn + 1 == X_.rows) return;
      for (Index i = row * k; i < (row + 1) * k; ++i)
        if (const Index other = near[i]; places_[other] >= 0 && offer(turn, other, distances[i]))
          cheapest_[other / kRun] = min(cheapest_[other / kRun], reach_[other]);
      pending_.emplace(-max(core_[row], distances[(row + 1) * k - 1] / alpha_), turn);
      if (8 * (X_.rows - ++turn) < 7 * Index(waiting_.size())) pack();
    }
  }

 private:
  // A pair can cost the row's reach or less only if its product is at least this plus the other's norm.
  void set_gate(Index row) {
    const double limit = reach_[row] * alpha_ * scale_;
    gates_[places_[row]] = norms_[row] - (limit * limit * (0.5 + 1e-6) + 1e-30);
  }

  void pack() {
    std::erase_if(waiting_, [&](int32_t row) { return places_[row] < 0; });
    const Index count = waiting_.size();
    for (Index place = 0; place < count; ++place) places_[waiting_[place]] = place, set_gate(waiting_[place]);
    std::fill(gates_.begin() + count, gates_.end(), kInfinity<float>);
    const Matrix<float> singles{singles_.data(), X_.rows, X_.cols, X_.cols, 1};
    team_.for_ranges(count, grain_for(X_.cols, kRows), [&](Index begin, Index end, int) {
      for (Index r = begin; r < end; r += kRows)
        gather_panel<float>(singles, &waiting_[r], std::min(kRows, count - r), nullptr,
                            &panels_[r * X_.cols]);
    });
  }

  // Among equal edges, the source that joined first wins.
  bool could_win(Index turn, Index row, double cost) const {
    return cost < reach_[row] || (cost == reach_[row] && turn < sources_[row]);
  }

  bool offer(Index turn, Index row, double distance) {
    const double cost = max(max(core_[joined_[turn]], core_[row]), distance / alpha_);
    if (!could_win(turn, row, cost)) return false;
    reach_[row] = cost, sources_[row] = turn, set_gate(row);
    return true;
  }

  void measure(Index turn, Index row) {
    if (!could_win(turn, row, max(core_[joined_[turn]], core_[row]))) return;
    const double *a = X_.row(joined_[turn]), *b = X_.row(row);
    double sum = 0;
    for (Index c = 0; c < X_.cols; ++c) sum += (a[c] - b[c]) * (a[c] - b[c]);
    offer(turn, row, std::sqrt(sum));
  }

  void summarise(Index run) {
    Vec<double> least = splat(kInfinity<double>);
    for (Index i = 0; i < kRun; i += kLanes<double>) least = min(least, load(&reach_[run * kRun + i]));
    cheapest_[run] = least[0];
    for (int lane = 1; lane < kLanes<double>; ++lane)
      cheapest_[run] = min<double>(cheapest_[run], least[lane]);
  }

  // Rows that are not yet due fill the batch: each would have to meet the rest in the end.
  void spread() {
    Index turns[kBatch], count = 0;
    float norms[kBatch];
    for (; count < kBatch && !pending_.empty(); ++count, pending_.pop()) {
      const Index row = joined_[turns[count] = pending_.top().second];
      std::copy_n(&singles_[row * X_.cols], X_.cols, &batch_[count * X_.cols]);
      norms[count] = norms_[row];
    }
    team_.for_ranges(
        waiting_.size(), grain_for(count * X_.cols / 8, kRows), [&](Index begin, Index end, int) {
          alignas(64) float products[kBatch * kRows];
          for (Index first = begin; first < end; first += kRows) {
            multiply_panel(batch_.data(), count, X_.cols, &panels_[first * X_.cols], X_.cols, products);
            for (Index lanes = 0; lanes < kRows; lanes += kLanes<float>)
              for (Index i = 0; i < count; ++i)
                for_each_bit(lanes_at_least(load(products + i * kRows + lanes) - norms[i],
                                            load(&gates_[first + lanes])),
                             [&](int lane) { measure(turns[i], waiting_[first + lanes + lane]); });
          }
        });
    for (size_t run = 0; run < cheapest_.size(); ++run) summarise(run);
  }

  Index next() {
    for (;; spread()) {
      const auto least = std::ranges::min_element(cheapest_);
      if (!pending_.empty() && -pending_.top().first <= *least) continue;
      if (!(*least < kInfinity<double>)) throw std::overflow_error("a distance is not finite");
      return std::find(reach_.begin() + (least - cheapest_.begin()) * kRun, reach_.end(), *least) -
             reach_.begin();
    }
  }

  Team& team_;
  const Matrix<double> X_;
  const double* core_;
  const double alpha_, scale_;
  int64_t* joined_ = nullptr;
  Buffer<float> singles_, panels_, batch_;
  std::vector<float> norms_, gates_;      // half of each row's squared norm; a gate for each place
  std::vector<double> reach_, cheapest_;  // for each row, and the least in each run of rows
  std::vector<int32_t> sources_, places_, waiting_;
  std::priority_queue<std::pair<double, Index>>
      pending_;  // minus the cheapest edge not offered, and the turn
};

// As `spanning_tree`, for the Euclidean distance. `near` and `distances` list each row's nearest, in order.
// The values (x - origin) * scale must be at most about one.
void listed_spanning_tree(In<double, 2> X, In<double> origin, double scale, In<int64_t, 2> near,
                          In<double, 2> distances, In<double> core, double alpha, Out<int64_t> sources,
                          Out<int64_t> joined, Out<double> costs, int threads) {
  const Index rows = X.shape(0), cols = X.shape(1), k = near.shape(1);
  require(rows > 0 && rows <= INT32_MAX && cols > 0 && k > 0, "X or the lists are empty, or too long");
  require_shape(origin, "origin", cols);
  require_shape(near, "near", rows, k);
  require_shape(distances, "distances", rows, k);
  require_shape(core, "core", rows);
  require_shape(sources, "sources", rows);
  require_shape(joined, "joined", rows);
  require_shape(costs, "costs", rows);
  require(all_below(near.data(), rows * k, rows), "a row is out of range");
  require(alpha > 0 && scale > 0, "alpha and the scale must be positive");
  Team team(threads);
  Prim(team, {X.data(), rows, cols, cols, 1}, origin.data(), scale, core.data(), alpha)
      .run(near.data(), distances.data(), k, sources.data(), joined.data(), costs.data());
}

const Binding binding([](nb::module_& module) {
  define(module, "listed_spanning_tree", listed_spanning_tree);
});

}  // namespace
}  // namespace uxl
