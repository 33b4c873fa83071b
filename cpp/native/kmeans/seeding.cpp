// Greedy k-means++ from given random numbers, in one pass over X for each centre. A pass scores all the
// candidates and keeps their potentials by chunk, so that a draw has to read one chunk only.
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

template <class T>
class Seeding {
  static constexpr Index kRows = kPanel<T>;

 public:
  Seeding(Team& team, Matrix<T> X, const double* weights, Index trials)
      : team_(team),
        X_(X),
        trials_(trials),
        chunk_(std::clamp<Index>(round_up(X.rows / 256, kRows), kRows, 1024)),
        chunks_(ceil_div(X.rows, chunk_)),
        closest_(round_up(X.rows, kRows), kInfinity<T>),
        weights_(round_up(X.rows, kRows), 0),
        points_((trials + 1) * X.cols),
        potentials_(trials * chunks_),
        scratch_(team, (X.cols + trials + 1) * kRows) {
    for (Index i = 0; i < X.rows; ++i) weights_[i] = weights ? weights[i] : 1;
  }

  // Gives up, and returns false, where an error in the potentials could change a choice. That error is
  // `noise` plus `rate` times the potential. With no rate, every choice is made.
  bool run(const double* draws, Index count, int64_t* chosen, double noise, double rate) {
    std::vector<Index> candidates(trials_, chosen[0]);
    std::vector<double> cumulative(chunks_), totals(trials_);
    double error = 0;
    copy_row(chosen[0], 0);
    for (Index centre = 0; centre < count; ++centre) {
      const Index trials = centre ? trials_ : 1;
      for (Index t = 0; centre && t < trials; ++t) {
        const Draw drawn = draw(*draws++, cumulative);
        if (rate > 0 && drawn.clearance <= 2 * error) return false;
        candidates[t] = drawn.row;
      }
      for (Index t = 0; t < trials; ++t) copy_row(candidates[t], t + 1);
      score(trials);
      Index best = 0;
      double lowest = kInfinity<double>;
      for (Index t = 0; t < trials; ++t) {
        double total = 0;
        for (Index chunk = 0; chunk < chunks_; ++chunk) total += potentials_[chunk * trials_ + t];
        if ((totals[t] = total) < lowest) lowest = total, best = t;
      }
      error = noise + rate * lowest;
      for (Index t = 0; rate > 0 && t < trials; ++t)
        if (totals[t] - lowest <= 2 * error && !same_point(t + 1, best + 1)) return false;
      double running = 0;
      for (Index chunk = 0; chunk < chunks_; ++chunk)
        cumulative[chunk] = running += potentials_[chunk * trials_ + best];
      copy_row(chosen[centre] = candidates[best], 0);
    }
    return true;
  }

 private:
  struct Draw {
    Index row;
    double clearance;  // how far the target is from falling on another row
  };

  bool same_point(Index a, Index b) const {
    const T* first = points_.data() + a * X_.cols;
    return std::equal(first, first + X_.cols, points_.data() + b * X_.cols);
  }

  // Point 0 is the latest centre, which `closest_` does not know yet. The candidates follow.
  void copy_row(Index row, Index point) {
    for (Index c = 0; c < X_.cols; ++c) points_[point * X_.cols + c] = X_(row, c);
  }

  const T* measure(Index first, Index points, int slot) {
    T *panel = scratch_[slot], *squares = panel + X_.cols * kRows;
    pack_panel<T>(X_, first, std::min(kRows, X_.rows - first), nullptr, panel);
    squared_distances_panel(points_.data(), points, X_.cols, panel, X_.cols, squares);
    for (Index r = 0; r < kRows; r += kLanes<T>)
      store(&closest_[first + r], min(load(&closest_[first + r]), load(squares + r)));
    return squares + kRows;
  }

  void score(Index trials) {
    team_.for_ranges(
        chunks_, ceil_div(grain_for(X_.cols + trials, 1), chunk_), [&](Index begin, Index end, int slot) {
          struct Sum {
            Vec<double> lanes{};
          };
          std::vector<Sum> sums(trials);
          for (Index chunk = begin; chunk < end; ++chunk) {
            for (Index first = chunk * chunk_; first < std::min(X_.rows, (chunk + 1) * chunk_);
                 first += kRows) {
              const T* squares = measure(first, trials + 1, slot);
              for (Index t = 0; t < trials; ++t) {
                Vec<double> sum = sums[t].lanes;
                UXL_UNROLL for (Index r = 0; r < kRows; r += kLanes<double>) {
                  sum += load(&weights_[first + r]) *
                         min(load_as<double>(&closest_[first + r]), load_as<double>(squares + t * kRows + r));
                }
                sums[t].lanes = sum;
              }
            }
            for (Index t = 0; t < trials; ++t)
              potentials_[chunk * trials_ + t] = sum_lanes(std::exchange(sums[t], {}).lanes);
          }
        });
  }

  // The first row at which the running potential reaches `uniform` of the total.
  Draw draw(double uniform, const std::vector<double>& cumulative) {
    const double target = uniform * cumulative.back();
    const Index chunk =
        std::lower_bound(cumulative.begin(), cumulative.end() - 1, target) - cumulative.begin();
    const Index end = std::min(X_.rows, (chunk + 1) * chunk_);
    double running = chunk ? cumulative[chunk - 1] : 0;
    for (Index i = chunk * chunk_; i < end; ++i) {
      if (i % kRows == 0) measure(i, 1, 0);
      const double before = std::exchange(running, running + weights_[i] * closest_[i]);
      if (running >= target) return {i, std::min(target - before, running - target)};
    }
    return {end - 1, 0};
  }

  Team& team_;
  const Matrix<T> X_;
  const Index trials_, chunk_, chunks_;
  Buffer<T> closest_;
  Buffer<double> weights_;
  std::vector<T> points_;
  std::vector<double> potentials_;
  Scratch<T> scratch_;
};

// chosen[0] holds the first centre's row, and `draws` has a row of uniform numbers for each later one.
template <class T>
bool seed_unless_tied(Strided<T> X_array, In<double> weights, In<double, 2> draws, double noise, double rate,
                      Out<int64_t> chosen, int threads) {
  const Matrix<T> X = matrix(X_array);
  require_shape(chosen, "chosen", draws.shape(0) + 1);
  require(draws.shape(1) > 0, "there must be a trial");
  require(all_below(chosen.data(), 1, X.rows), "the first centre is out of range");
  const double* w = optional_weights(weights, X.rows);
  Team team(threads);
  return Seeding<T>(team, X, w, draws.shape(1)).run(draws.data(), chosen.size(), chosen.data(), noise, rate);
}

template <class T>
void seed_centres(Strided<T> X, In<double> weights, In<double, 2> draws, Out<int64_t> chosen, int threads) {
  seed_unless_tied<T>(X, weights, draws, 0, 0, chosen, threads);
}

const Binding binding([](nb::module_& module) {
  define(module, "seed_centres", seed_centres<float>, seed_centres<double>);
  define(module, "seed_unless_tied", seed_unless_tied<float>, seed_unless_tied<double>);
});

}  // namespace
}  // namespace uxl
