// Stochastic gradient descent with scikit-learn's shuffles and rounding. The coefficients are a vector times
// a scale (Bottou, 2012), averages are kept as in Xu (2011), and L1 is cumulative (Tsuruoka et al., 2009).
#include <numeric>

#include "runtime/random.hpp"
#include "runtime/team.hpp"
#include "solvers/rows.hpp"
#include "solvers/sgd_losses.hpp"

namespace uxl::solvers {
namespace {

enum Rate { kConstant, kOptimal, kInverseScaling, kAdaptive, kAggressive, kSquaredAggressive };
constexpr double kSteepest = 1e12;

struct Settings {
  SgdLoss loss;
  double alpha, l1_ratio;
  bool shrinks, truncates;  // whether there is an L2 and an L1 penalty
  int rate;
  double eta0, power, first_step, intercept_rate;
  Index average_from, most_epochs, patience;
  double tolerance;
  bool shuffles, counts_penalty, validates;

  double optimal_offset() const {
    const double typical = std::sqrt(1 / std::sqrt(alpha));
    return 1 / (typical / std::max(1.0, loss.slope(1, -typical)) * alpha);
  }

  UXL_INLINE double eta(double t, double offset, double otherwise) const {
    return rate == kOptimal          ? 1 / (alpha * (offset + t - 1))
           : rate == kInverseScaling ? eta0 / std::pow(t, power)
                                     : otherwise;
  }
};

template <class T>
struct Data {
  Rows<T> X;
  const T *targets, *weights;
  const bool* held_out;
};

template <class T>
class Descent {
 public:
  static constexpr double kLeastScale = sizeof(T) == 8 ? 1e-9 : 1e-6;

  // With a `positive` label from zero up, the targets are labels. `intercepts` are the plain and the average.
  Descent(const Data<T>& data, const Settings& settings, Index positive, const double* class_weights,
          uint32_t seed, T* w, T* average, double* intercepts, Log log)
      : log_(log),
        data_(data),
        s_(settings),
        positive_(positive),
        class_weights_{T(class_weights[0]), T(class_weights[1])},
        w_(w),
        average_(average),
        intercepts_(intercepts),
        judges_loss_(!settings.validates && settings.most_epochs > 1 &&
                     settings.tolerance > -kInfinity<double>),
        order_(data.X.rows),
        owed_(settings.truncates ? data.X.cols : 0) {
    state_.t = s_.first_step, state_.eta = s_.eta0, state_.intercept = intercepts[0],
    state_.average_intercept = intercepts[1];
    std::iota(order_.begin(), order_.end(), 0);
    if ((judges_loss_ && s_.counts_penalty) || log_)
      state_.norms =
          sum_entries(whole(w, data.X.cols), [](auto, auto x) { return Two{x * x, magnitude(x)}; });
    if (!s_.shuffles) return;
    // Every epoch swaps the same places.
    Xorshift random{seed};
    shuffle_ = order_, spare_ = order_;
    for (uint32_t i = 0, rows = order_.size(); i + 1 < rows; ++i)
      std::swap(shuffle_[i], shuffle_[i + random() % (rows - i)]);
  }

  // Also after Ctrl-C, so that the coefficients mean something.
  ~Descent() {
    if (has_overflowed) return;
    fold_scale(state_);
    intercepts_[0] = state_.intercept, intercepts_[1] = state_.average_intercept;
  }

  Index epochs = 0;
  bool has_overflowed = false;

  bool is_done() const { return has_overflowed || stalls_ >= s_.patience || epochs >= s_.most_epochs; }
  double intercept() const { return state_.intercept; }

  void run_epoch(Team& team) {
    const Index rows = order_.size(), between_checks = 1 + (Index(1) << 22) / (data_.X.entries / rows + 32);
    for (Index i = 0; s_.shuffles && i < rows; ++i) spare_[i] = order_[shuffle_[i]];
    if (s_.shuffles) order_.swap(spare_);
    state_.objective = state_.loss = 0;
    log_("-- Epoch %ld\n", long(epochs + 1));
    for (Index first = 0; first < rows; first += between_checks)
      team.checkpoint(), visit(first, std::min(rows, first + between_checks));
    ++epochs, team.advance("epochs", 0);
    has_overflowed = !std::isfinite(state_.intercept) || !all_finite(w_, data_.X.cols);
    if (!s_.validates && !has_overflowed) describe_epoch(0);
    if (!judges_loss_) return;
    const double count = std::count(data_.held_out, data_.held_out + rows, false);
    s_.counts_penalty ? judge(-state_.objective / count, s_.tolerance)
                      : judge(-state_.loss, s_.tolerance * count);
  }

  void judge(double score, double tolerance) {
    stalls_ = tolerance > -kInfinity<double> && score < best_ + tolerance ? stalls_ + 1 : 0;
    if (score > best_) best_ = score;
    if (stalls_ >= s_.patience && s_.rate == kAdaptive && state_.eta > 1e-6) state_.eta /= 5, stalls_ = 0;
    if (stalls_ >= s_.patience)
      log_("Convergence after %ld epochs took %.2f seconds\n", long(epochs), seconds());
  }

  void describe_epoch(double score) const {
    if (!log_) return;
    const double count = std::count(data_.held_out, data_.held_out + data_.X.rows, false);
    const double squares = s_.counts_penalty
                               ? state_.norms.first
                               : total(whole(w_, data_.X.cols), [](auto, auto x) { return x * x; }) *
                                     state_.scale * state_.scale;
    const long used = data_.X.cols - std::count(w_, w_ + data_.X.cols, 0);
    log_("Norm: %.2f, NNZs: %ld, Bias: %.6f, T: %.0f, Avg. loss: %f", std::sqrt(squares), used,
         state_.intercept, state_.t - s_.first_step, state_.loss / count);
    if (s_.counts_penalty) log_(", Objective: %f", state_.objective / count);
    if (s_.counts_penalty && s_.validates) log_(", Validation score: %f", score);
    log_("\nTotal training time: %.2f seconds.\n", seconds());
  }

 private:
  struct State {
    double scale = 1, t, eta, intercept, average_intercept, loss = 0, objective = 0;
    double penalty = 0;                 // what L1 could have taken from a coefficient so far
    double own_share = 0, divisor = 1;  // the average is (average + own_share * w) / divisor
    Two<double> norms{};                // as scikit-learn has them: of the last update's columns
  };

  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  }

  void fold_scale(State& now) const {
    const T share = now.own_share, factor = 1 / now.divisor, scale = now.scale;
    for (Index j = 0; average_ && j < data_.X.cols; ++j)
      average_[j] = T(average_[j] + double(share) * w_[j]) * factor;
    for (Index j = 0; scale != 1 && j < data_.X.cols; ++j) w_[j] *= scale;
    now.scale = now.divisor = 1, now.own_share = 0;
  }

  // A dense sum in order is slow. Where the slope is the same all around a quick sum, it is not needed.
  UXL_INLINE double score(const Row<T> row, const State& now, double y, bool may_guess) const {
    const T* const w = w_;
    double sum = 0;
    if (row.columns) {
      for (Index k = 0; k < row.size; ++k) sum += w[row.columns[k]] * row.values[k];
      return T(sum * now.scale) + now.intercept;
    }
    if (may_guess) {
      const auto [quick, size] =
          sum_entries(row, [w](auto at, auto x) { return Two{at(w) * x, magnitude(at(w) * x)}; });
      const double p = T(quick * now.scale) + now.intercept;
      const double doubt =
          (size * now.scale + std::abs(p)) * (0x1p-51 * row.size + 4 * std::numeric_limits<T>::epsilon()) +
          1e-30;
      if (size < 1e30 && s_.loss.slope(y, p - doubt) == s_.loss.slope(y, p + doubt)) return p;
    }
    for (Index k = 0; k < row.size; ++k) sum += w[k] * row.values[k];
    return T(sum * now.scale) + now.intercept;
  }

  // Crammer et al. (2006). An empty row has none.
  double aggressive_step(const Row<T> row, double y, double p, bool& is_empty) const {
    double squares = 0;
    for (Index k = 0; k < row.size; ++k) squares += double(row.values[k]) * row.values[k];
    is_empty = s_.rate == kAggressive && squares == 0;
    const double loss = s_.loss.value(y, p, 0);
    const double length =
        s_.rate == kAggressive ? std::min(s_.eta0, loss / squares) : loss / (squares + 0.5 / s_.eta0);
    return s_.loss.kind == SgdLoss::kHinge ? length * y : y < p ? -length : length;
  }

  UXL_INLINE void truncate(const Row<T> row, const State& now) {
    for_each_entry(row, [w = w_, owed = owed_.data(), u = now.penalty, scale = now.scale](auto at, auto x) {
      const decltype(x) before = at(w), zero{}, size = magnitude(before);
      const auto left = max(zero, size - (u + (before > 0 ? at(owed) : -at(owed))) / scale);
      const auto after = at.set(w, before > 0 ? left : before < 0 ? zero - left : before);
      at.set(owed, at(owed) + scale * (after - before));
    });
  }

  void visit(Index begin, Index end) {
    const Settings s = s_;
    const Data<T> data = data_;
    const bool is_aggressive = s.rate >= kAggressive,
               may_guess = !is_aggressive && s.loss.has_flat_slopes() && data.X.cols >= 16;
    const bool adds_losses = judges_loss_ || log_,
               is_penalised = !is_aggressive && (s.shrinks || s.truncates);
    const bool tracks_norms = (judges_loss_ && s.counts_penalty && is_penalised) || log_;
    const double offset = s.optimal_offset(), labels[2] = {s.loss.kind == SgdLoss::kLogistic ? 0.0 : -1.0, 1};
    const int32_t* const order = order_.data();
    T* const w = w_;
    State now = state_;
    for (Index turn = begin; turn < end; ++turn) {
      const Index far = order[std::min(turn + 12, end - 1)], i = order[turn];
      __builtin_prefetch(data.targets + far), __builtin_prefetch(data.weights + far);
      if (data.X.starts) __builtin_prefetch(data.X.starts + far);
      data.X[order[std::min(turn + 4, end - 1)]].prefetch();
      if (s.validates && data.held_out[i]) continue;
      const Row<T> row = data.X[i];
      const double y = positive_ < 0 ? data.targets[i] : labels[data.targets[i] == positive_];
      now.eta = s.eta(now.t, offset, now.eta);
      const double p = score(row, now, y, may_guess), slope = s.loss.slope(y, p);
      if (adds_losses) {
        const double loss = s.loss.value(y, p, slope);
        now.loss += loss, now.objective += loss;
      }
      if (tracks_norms && is_penalised)
        now.objective += s.alpha * ((1 - s.l1_ratio) * 0.5 * now.norms.first + s.l1_ratio * now.norms.second);
      bool is_empty = false;
      double step = is_aggressive ? aggressive_step(row, y, p, is_empty)
                                  : -now.eta * min(max(slope, -kSteepest), kSteepest);
      if (is_empty) continue;
      step *= class_weights_[y > 0] * data.weights[i];
      if (s.shrinks) {
        const T factor = std::max(0.0, 1 - (1 - s.l1_ratio) * now.eta * s.alpha);
        now.scale *= factor, now.norms = {now.norms.first * (factor * factor), now.norms.second * factor};
        if (now.scale < kLeastScale) fold_scale(now);
      }
      if (step != 0) {
        const double factor = T(step) / T(now.scale), scale = T(now.scale);
        if (tracks_norms) {
          const auto sums = sum_entries(row, [=](auto at, auto x) {
            const auto moved = at.set(w, at(w) + x * factor);
            return Two{moved * moved, magnitude(moved)};
          });
          now.norms = {sums.first * (scale * scale), sums.second * scale};
        } else {
          add_row(row, factor, w);
        }
        if (s.intercept_rate) now.intercept += step * s.intercept_rate;
      }
      if (average_ && s.average_from <= now.t) {
        const double count = now.t - s.average_from + 1, share = 1.0 / T(count),
                     factor = -T(step) / now.scale;
        if (step != 0)
          for_each_entry(row, [=, a = average_, own = now.own_share](auto at, auto x) {
            at.set(a, at(a) + own * x * factor);
          });
        if (T(count) > 1) now.divisor /= 1 - share;
        now.own_share += share * now.divisor * now.scale;
        now.average_intercept += (now.intercept - now.average_intercept) / count;
      }
      if (s.truncates) now.penalty += s.l1_ratio * now.eta * s.alpha, truncate(row, now);
      now.t += 1;
    }
    state_ = now;
  }

  const Log log_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  const Data<T>& data_;
  const Settings& s_;
  const Index positive_;
  const T class_weights_[2];
  T *const w_, *const average_;
  double* const intercepts_;
  const bool judges_loss_;
  std::vector<int32_t> order_, shuffle_, spare_;
  std::vector<T> owed_;
  State state_;
  double best_ = -kInfinity<double>;
  Index stalls_ = 0;
};

// Whether no coefficient or score can overflow, even if every step is the longest and goes the same way.
template <class T>
bool stays_finite(Team& team, const Data<T>& data, const Settings& s, const Out<T, 2>& w,
                  const In<double, 2>& class_weights, const Out<double, 2>& intercepts) {
  const auto norm = [](const auto* values, Index size) {
    return total(whole(values, size), [](auto, auto x) { return magnitude(x); });
  };
  std::vector<double> starts(w.shape(0));
  team.for_each(starts.size(),
                [&](Index p, int) { starts[p] = norm(w.data() + p * w.shape(1), w.shape(1)); });
  double longest_row = 1 + std::abs(s.intercept_rate);
  for (Index i = 0; i < data.X.rows; ++i) {
    const double length = 1 + norm(data.X[i].values, data.X[i].size);
    if (!(length <= longest_row)) longest_row = length < kInfinity<double> ? length : kInfinity<double>;
  }
  if (!(s.alpha >= 0 && s.alpha < 1e9 && s.l1_ratio >= 0 && s.l1_ratio <= 1 && s.first_step >= 1 &&
        s.eta0 >= 0 && s.first_step < 1e18 && std::abs(s.loss.edge) + std::abs(s.intercept_rate) < 1e9))
    return false;
  const double steps = double(s.most_epochs) * data.X.rows, offset = s.optimal_offset();
  const double eta =
      std::abs(s.eta(s.first_step, offset, s.eta0)) + std::abs(s.eta(s.first_step + steps, offset, s.eta0));
  const double slope = s.loss.has_small_slopes() && s.rate != kSquaredAggressive ? 4 : kSteepest;
  const double reach = norm(starts.data(), starts.size()) + norm(intercepts.data(), intercepts.size()) +
                       s.most_epochs * norm(data.weights, data.X.rows) *
                           norm(class_weights.data(), class_weights.size()) * eta * slope * longest_row;
  return reach * longest_row / Descent<T>::kLeastScale < std::numeric_limits<T>::max() / 16;
}

// A row of `coefficients` for each problem. With several, the targets are labels, and problem p sets label p
// against the rest. `score(p, intercept)` judges an epoch if rows are held out. A problem that overflows gets
// minus its epoch in `epochs`, and the later ones are left untouched.
template <class T>
void sgd(In<T> values, In<int32_t> columns, In<int32_t> starts, Index cols, In<T> targets, In<T> weights,
         In<bool> held_out, In<double, 2> class_weights, In<uint32_t> seeds, int loss, double edge,
         double alpha, double l1_ratio, bool shrinks, bool truncates, int rate, double eta0, double power,
         double first_step, double intercept_rate, Index average_from, Index most_epochs, Index patience,
         double tolerance, bool shuffles, bool counts_penalty, nb::callable score, Out<T, 2> coefficients,
         Out<T, 2> averages, Out<double, 2> intercepts, Out<int64_t> epochs, int threads) {
  const Data<T> data{{values, columns, starts, cols}, targets.data(), weights.data(), held_out.data()};
  const Index problems = seeds.size(), rows = data.X.rows;
  require_shape(targets, "targets", rows), require_shape(weights, "weights", rows),
      require_shape(held_out, "held_out", rows);
  require_shape(class_weights, "class_weights", problems, 2),
      require_shape(intercepts, "intercepts", problems, 2);
  require_shape(coefficients, "coefficients", problems, cols), require_shape(epochs, "epochs", problems);
  require_shape(averages, "averages", average_from ? problems : 0, cols);
  require(loss >= 0 && loss <= SgdLoss::kSquaredInsensitive && rate >= 0 && rate <= kSquaredAggressive,
          "the loss or the rate is unknown");
  require(most_epochs >= 1 && patience >= 1 && average_from >= 0, "a setting is out of range");
  const bool validates = std::any_of(data.held_out, data.held_out + rows, std::identity());
  const Settings settings{{loss, edge}, alpha,     l1_ratio,   shrinks,        truncates,    rate,
                          eta0,         power,     first_step, intercept_rate, average_from, most_epochs,
                          patience,     tolerance, shuffles,   counts_penalty, validates};
  std::fill_n(epochs.data(), problems, 0);
  Team team(threads);
  const auto start = [&](Index p) {
    return std::make_unique<Descent<T>>(data, settings, problems > 1 ? p : -1, class_weights.data() + 2 * p,
                                        seeds.data()[p], coefficients.data() + p * cols,
                                        average_from ? averages.data() + p * cols : nullptr,
                                        intercepts.data() + 2 * p, Log(team, p));
  };
  const auto report = [&](Index p, const Descent<T>& descent) {
    epochs.data()[p] = descent.has_overflowed ? -descent.epochs : descent.epochs;
  };
  const bool side_by_side = problems > 1 && team.size() > 1 &&
                            stays_finite(team, data, settings, coefficients, class_weights, intercepts);
  const Index together = !side_by_side ? 1 : validates ? 4 * team.size() : problems;
  for (Index first = 0; first < problems && (first == 0 || epochs.data()[first - 1] >= 0);
       first += together) {
    const Index count = std::min(together, problems - first);
    if (!validates) {
      team.for_each(count, [&](Index k, int) {
        const auto descent = start(first + k);
        while (!descent->is_done()) descent->run_epoch(team);
        report(first + k, *descent);
      });
      continue;
    }
    // Only this thread may call Python, so the problems wait for each other after each epoch.
    std::vector<std::pair<Index, std::unique_ptr<Descent<T>>>> running;
    for (Index k = 0; k < count; ++k) running.emplace_back(first + k, start(first + k));
    while (!running.empty()) {
      team.for_each(running.size(), [&](Index k, int) { running[k].second->run_epoch(team); });
      team.call_python([&] {
        for (auto& [p, descent] : running) {
          if (!descent->has_overflowed) {
            const double found = double(nb::float_(score(p, descent->intercept())));
            descent->describe_epoch(found), descent->judge(found, tolerance);
          }
          report(p, *descent);
        }
      });
      std::erase_if(running, [](const auto& each) { return each.second->is_done(); });
    }
  }
}

const Binding binding([](nb::module_& module) { define(module, "sgd", sgd<float>, sgd<double>); });

}  // namespace
}  // namespace uxl::solvers
