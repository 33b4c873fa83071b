// The concentration steps of FAST-MCD (Rousseeuw and Van Driessen, 1999), a task for each trial.
// Distances are taken from panels that all the trials share. A trial that rounding could sway is given up.
#include "robust/support.hpp"
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr Index kRows = kPanel<double>;
constexpr double kWorstCondition = 1e12, kEpsilon = std::numeric_limits<double>::epsilon();

class Trial {
 public:
  Trial(const Matrix<double>& X, const double* panels, Index size, double rounding, double* mean,
        double* covariance)
      : support(X, mean, covariance),
        X_(X),
        panels_(panels),
        size_(size),
        rounding_(rounding),
        distances_(round_up(X.rows, kRows)),
        scratch_(2 * X.cols * kRows),
        near_(X.rows + 1),
        is_member_(X.rows) {}

  Support support;

  void start(const int64_t* rows) {
    members_.assign(rows, rows + size_);
    for (const int32_t row : members_) is_member_[row] = true;
    support.reset(members_);
  }

  // Returns false if it is in doubt.
  bool run(Team& team, Index steps) {
    for (bool has_moved = true; has_moved; --steps) {
      team.checkpoint();
      if (!support.factorise() || !(support.condition < kWorstCondition)) return false;
      if (steps <= 0) break;
      measure();
      if (!choose()) return false;
      has_moved = !coming_.empty();
      if (has_moved && (3 * Index(coming_.size()) > size_ || !support.exchange(coming_, going_)))
        support.reset(members_);
    }
    return true;
  }

 private:
  void measure() {
    const Index cols = X_.cols;
    double *const gaps = scratch_.data(), *const whitened = gaps + cols * kRows;
    for (Index first = 0; first < X_.rows; first += kRows) {
      for (Index c = 0; c < cols; ++c) {
        const Vec<double> mean = splat(support.mean[c]);
        UXL_UNROLL for (Index r = 0; r < kRows; r += kLanes<double>)
            store(gaps + c * kRows + r, load(panels_ + first * cols + c * kRows + r) - mean);
      }
      for (Index top = 0, end = (cols - 1) % kTileRows + 1; top < cols; top = end, end += kTileRows)
        multiply_panel(&support.whitening[top * cols], end - top, cols, gaps, end, whitened + top * kRows);
      squared_norms_panel(whitened, cols, &distances_[first]);
    }
  }

  // The largest distance in the new support, which is sought first close to the last one.
  bool find_limit() {
    for (const double reach : {1.02, 1.3, 0.0}) {
      if (reach && !limit_) continue;
      const double low = reach ? limit_ / reach : 0, high = reach ? limit_ * reach : kInfinity<double>;
      Index below = 0, count = 0;
      for (Index row = 0; row < X_.rows; ++row) {
        const double distance = near_[count] = distances_[row];
        below += distance < low, count += (distance >= low) & (distance <= high);
      }
      if (below >= size_ || below + count < size_) continue;
      std::nth_element(near_.begin(), near_.begin() + size_ - 1 - below, near_.begin() + count);
      limit_ = near_[size_ - 1 - below];
      return true;
    }
    return false;
  }

  // Returns false if different rows are too close to the limit to say which are in. Equal ones do not matter.
  bool choose() {
    if (!find_limit()) return false;
    const double margin =
        kEpsilon * (1024 + support.condition) + rounding_ * (4 + std::sqrt(size_) * support.offset);
    const double low = limit_ * (1 - margin), high = limit_ * (1 + margin);
    members_.resize(X_.rows + 1), edge_.clear(), coming_.clear(), going_.clear();
    Index count = 0;
    const auto place = [&](Index row, bool is_in) {
      if (is_in != is_member_[row]) (is_in ? coming_ : going_).push_back(row), is_member_[row] = is_in;
      members_[count] = row, count += is_in;
    };
    for (Index row = 0; row < X_.rows; ++row) {
      if (const double distance = distances_[row]; (distance >= low) & (distance <= high)) [[unlikely]]
        edge_.push_back(row);
      else
        place(row, distance < low);
    }
    const auto is_other = [&](int32_t row) {
      return !std::equal(X_.row(row), X_.row(row + 1), X_.row(edge_[0]));
    };
    if (count + Index(edge_.size()) > size_ && std::ranges::any_of(edge_, is_other)) return false;
    for (const int32_t row : edge_) place(row, count < size_);
    members_.resize(count);
    return count == size_;
  }

  const Matrix<double> X_;
  const double* panels_;
  const Index size_;
  const double rounding_;
  double limit_ = 0;
  std::vector<double> distances_, scratch_, near_;
  std::vector<uint8_t> is_member_;
  std::vector<int32_t> members_, edge_, coming_, going_;
};

// Each trial starts from its row of `subsets`, or if that has no columns, from its mean and covariance, with
// one step more. A trial in doubt gets a determinant of NaN. `rounding` is the epsilon of stock's means.
void concentrate(In<double, 2> X_array, Index size, In<int64_t, 2> subsets, Index steps, double rounding,
                 Out<double, 2> means, Out<double, 3> covariances, Out<double> log_determinants,
                 int threads) {
  const Index rows = X_array.shape(0), cols = X_array.shape(1), trials = log_determinants.size();
  require(cols > 0 && size > 0 && size <= rows && rows <= INT32_MAX, "the support's size is out of range");
  require(steps >= 0 && steps <= INT32_MAX, "the steps are out of range");
  require_shape(subsets, "subsets", trials, subsets.shape(1) ? size : 0);
  require_shape(means, "means", trials, cols);
  require_shape(covariances, "covariances", trials, cols, cols);
  require(all_below(subsets.data(), subsets.size(), rows), "a row is out of range");
  const Matrix<double> X{X_array.data(), rows, cols, cols, 1};
  Team team(threads);
  const Buffer<double> panels(round_up(rows, kRows) * cols);
  for (Index r = 0; r < rows; r += kRows)
    pack_panel<double>(X, r, std::min(kRows, rows - r), nullptr, &panels[r * cols]);
  team.for_each(trials, [&](Index t, int) {
    Trial trial(X, panels.data(), size, rounding, means.data() + t * cols,
                covariances.data() + t * cols * cols);
    if (subsets.size()) trial.start(subsets.data() + t * size);
    log_determinants(t) = trial.run(team, steps + !subsets.size()) ? trial.support.log_determinant : NAN;
  });
}

const Binding binding([](nb::module_& module) { define(module, "concentrate", concentrate); });

}  // namespace
}  // namespace uxl
