// Labels rows by a product in their own precision, and flags each whose best two centres are so close that
// another order of the same sums could swap them. X has any strides; centres are row-major, of X's type.
#include "kmeans/margins.hpp"
#include "kmeans/ranking.hpp"
#include "kmeans/steps.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

template <class T>
struct Screened {
  Int<T> label[kPanel<T>];
  T margin[kPanel<T>];
  bool doubtful[kPanel<T>];
};

// A score |c|^2 - 2 x.c, here or in scikit-learn, is taken to be within rate (|c|^2 + 2 |x| |c|) of the
// truth.
template <class T>
class Screen {
 public:
  Screen(const T* centres, Index count, Index depth, double rate)
      : centres_(centres), count_(count), depth_(depth), rate_(T(rate)), half_norms_(count) {
    for (Index k = 0; k < count; ++k) {
      const double norm = squared_norm(centres + k * depth, depth);
      representable_ &= norm < std::numeric_limits<T>::max() / 8;
      half_norms_[k] = T(norm / 2);
      longest_ = std::max(longest_, T(std::sqrt(norm)));
    }
  }

  Index scratch_size() const { return (depth_ + kCentreBand) * kPanel<T>; }

  // `scratch` starts with a panel. With kInFit the flags also allow for distances taken by differences, as
  // Elkan's method takes them. Returns false if a row is not finite, or too large to square.
  template <bool kInFit>
  bool assign(T* scratch, Screened<T>& out) const {
    T norms[kPanel<T>];
    squared_norms_panel(scratch, depth_, norms);
    // With the rows negated, a product and half a centre's norm make half its score.
    for (Index at = 0; at < depth_ * kPanel<T>; at += kLanes<T>) store(scratch + at, -load(scratch + at));
    T* const products = scratch + depth_ * kPanel<T>;
    const Ranking<T> ranks = rank_centres(count_, half_norms_.data(), [&](Index left, Index width) {
      multiply_panel(centres_ + left * depth_, width, depth_, scratch, depth_, products);
      return products;
    });
    std::fill_n(out.doubtful, kPanel<T>, false);
    bool finite = representable_;
    const T underflow = 4 * (depth_ + 8) * std::numeric_limits<T>::min();
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Index base = v * kLanes<T>;
      const Vec<T> norm = load(norms + base), zero{}, length = sqrt_lanes(norm);
      const Vec<T> near = max(zero, norm + 2 * ranks.best[v]), far = norm + 2 * ranks.second[v];
      finite &= all_moderate(norm);
      // At squared distance s the error is below rate (5 norm + 3 s). A margin allows for ours, of each
      // centre, and for that of both of scikit-learn's scores in any later step.
      const Vec<T> upper = sqrt_lanes(near * (1 + 12 * rate_) + 18 * rate_ * norm + underflow);
      const Vec<T> lower = sqrt_lanes(max(zero, far * (1 - 5 * rate_) - 7 * rate_ * norm - underflow));
      const Vec<T> reach = min(splat(longest_), length + upper);
      const Vec<T> error = rate_ * (reach * (reach + 2 * length) + (kInFit ? near : zero)) + underflow;
      const Vec<T> gap = 2 * (ranks.second[v] - ranks.best[v]);
      store(out.label + base, ranks.label[v]);
      store(out.margin + base, gap > 4 * error ? lower * kRoundDown<T> - upper : zero);
      for_each_bit(lanes_at_least(4 * error, gap), [&](int lane) { out.doubtful[base + lane] = true; });
    }
    return finite;
  }

 private:
  const T* centres_;
  const Index count_, depth_;
  const T rate_;
  std::vector<T> half_norms_;
  T longest_ = 0;
  bool representable_ = true;
};

template <class T>
Index checked_count(const Matrix<T>& X, const In<T, 2>& centres, double rate, const Out<int32_t>& labels,
                    const Out<uint8_t>& doubtful) {
  const Index count = centres.shape(0);
  require(count > 0 && count <= INT32_MAX && X.rows <= INT32_MAX, "the centres or rows are out of range");
  require(rate > 0 && rate < 1, "the rate of rounding is out of range");
  require_shape(centres, "centres", count, X.cols);
  require_shape(labels, "labels", X.rows);
  require_shape(doubtful, "doubtful", X.rows);
  return count;
}

// Returns false if X is not finite, or too large to square.
template <class T>
bool screen_rows(Strided<T> X_array, In<T, 2> centres, double rate, Out<int32_t> labels,
                 Out<uint8_t> doubtful, int threads) {
  const Matrix<T> X = matrix(X_array);
  const Index count = checked_count(X, centres, rate, labels, doubtful);
  Team team(threads);
  const Screen<T> screen(centres.data(), count, X.cols, rate);
  Scratch<T> scratch(team, screen.scratch_size());
  std::atomic<bool> finite = true;
  const Index grain = grain_for(X.cols + count * (1 + X.cols / 16), kPanel<T>);
  team.for_ranges(X.rows, grain, [&](Index begin, Index end, int slot) {
    Screened<T> found;
    for (Index first = begin; first < end; first += kPanel<T>) {
      const Index rows = std::min(kPanel<T>, end - first);
      pack_panel<T>(X, first, rows, nullptr, scratch[slot]);
      if (!screen.template assign<false>(scratch[slot], found)) finite = false;
      std::copy_n(found.label, rows, labels.data() + first);
      std::copy_n(found.doubtful, rows, doubtful.data() + first);
    }
  });
  return finite;
}

}  // namespace

// The same for a Lloyd step, on X less `origin`. It visits only the rows whose margin the move from `before`
// to `after` has used up. A first step has labels of -1, and a doubtful row is left with no margin.
template <class T>
bool screen_step(Strided<T> X_array, In<T> origin, In<T, 2> before, In<T, 2> after, double rate,
                 Out<int32_t> labels_array, Out<T> margins_array, Out<uint8_t> doubtful, int threads) {
  const Matrix<T> X = matrix(X_array);
  const Index count = checked_count(X, after, rate, labels_array, doubtful);
  require_shape(before, "the previous centres", count, X.cols);
  require_shape(origin, "origin", X.cols);
  require_shape(margins_array, "margins", X.rows);
  int32_t* labels = labels_array.data();
  T* margins = margins_array.data();
  uint8_t* flags = doubtful.data();
  Team team(threads);
  const Screen<T> screen(after.data(), count, X.cols, rate);
  const std::vector<T> used = margins_used<T>(before.data(), after.data(), count, X.cols, 4 * rate);
  const Index grain = step_grain<T>(X.rows);
  Scratch<T> scratch(team, screen.scratch_size());
  Scratch<int32_t> lists(team, grain);
  std::atomic<bool> finite = true;
  team.for_ranges(X.rows, grain, [&](Index begin, Index end, int slot) {
    std::fill(flags + begin, flags + end, 0);
    const Index listed = spend_margins(used, labels, margins, begin, end, lists[slot]);
    Screened<T> found;
    for (Index first = 0; first < listed; first += kPanel<T>) {
      if (count * X.cols > (1 << 16)) team.checkpoint();
      const Index rows = std::min(kPanel<T>, listed - first);
      const int32_t* row_of = lists[slot] + first;
      gather_panel(X, row_of, rows, origin.data(), scratch[slot]);
      if (!screen.template assign<true>(scratch[slot], found)) finite = false;
      for (Index lane = 0; lane < rows; ++lane) {
        const int32_t i = row_of[lane];
        labels[i] = int32_t(found.label[lane]);
        margins[i] = found.margin[lane];
        flags[i] = found.doubtful[lane];
      }
    }
  });
  return finite;
}

template bool screen_step(Strided<float>, In<float>, In<float, 2>, In<float, 2>, double, Out<int32_t>,
                          Out<float>, Out<uint8_t>, int);
template bool screen_step(Strided<double>, In<double>, In<double, 2>, In<double, 2>, double, Out<int32_t>,
                          Out<double>, Out<uint8_t>, int);

static const Binding binding([](nb::module_& module) {
  define(module, "screen_rows", screen_rows<float>, screen_rows<double>);
  define(module, "screen_step", screen_step<float>, screen_step<double>);
});

}  // namespace uxl
