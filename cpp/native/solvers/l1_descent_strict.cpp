// Coordinate descent under an L1 penalty, after Yuan et al.: CDN (2010) for the squared hinge, and newGLMNET
// (2012) for the logistic loss. X comes by column, with the bias as its last. Columns that repeat each other
// leave many optima, among which the draws choose. So one stream of draws serves the problems in turn.
#include "runtime/elementary.hpp"
#include "solvers/margins.hpp"

namespace uxl::solvers {
namespace {

using Vector = std::vector<double>;
constexpr int kMostHalvings = 20;
constexpr double kSufficient = 0.01;  // share of the expected decrease that a step must bring

struct Violations {
  double worst = 0, total = 0;

  void add(double violation) { worst = std::max(worst, violation), total += violation; }
};

class Descent {
 public:
  Descent(Team& team, const Rows<double>& columns, const Margins& margins, Index problem, Twister& random)
      : team_(team),
        log_(team, 0, true),
        columns_(columns),
        random_(random),
        rows_(columns.cols),
        most_steps_(margins.most_steps),
        w_(margins.solution(problem)),
        signs_(round_up(rows_, kLanes<double>), 1),
        costs_(signs_.size()),
        active_(columns.rows) {
    for (Index i = 0; i < rows_; ++i)
      signs_[i] = margins.target(problem, i), costs_[i] = margins.cost(problem, i);
    tolerance_ = margins.primal_tolerance(std::count(signs_.data(), signs_.data() + rows_, 1.0), rows_);
  }

  Index squared_hinge() {
    // With r = sign - score, a row has a loss where r has its sign, which the signed cost also has.
    Vector residuals = signs_, signed_costs = costs_, ceilings(columns_.rows);
    for (Index i = 0; i < rows_; ++i) signed_costs[i] *= signs_[i];
    double* const r = residuals.data();
    const auto cost_at = [c = signed_costs.data()](auto at, auto residual) {
      return residual * at(c) > 0 ? magnitude(at(c)) : decltype(residual){};
    };
    for (Index j = 0; j < columns_.rows; ++j)
      ceilings[j] = total(columns_[j], [c = costs_.data()](auto at, auto x) { return at(c) * x * x; });
    double margin = kInfinity<double>, first_total = 0;
    Index sweeps = 0;
    while (sweeps < most_steps_) {
      Violations violations;
      active_.shuffle(random_);
      sweep([&](Index j, const Row<double> column) {
        const auto [pull, bend] = sum_entries(column, [&](auto at, auto x) {
          const auto weighted = cost_at(at, at(r)) * x;
          return Two{weighted * at(r), weighted * x};
        });
        const double slope = -2 * pull, value = w_[j];
        if (rests(value, slope, 1, margin)) return false;
        violations.add(kinked_violation(value, slope, 1));
        double step = kinked_step(value, slope, std::max(2 * bend, 1e-12), 1);
        if (std::abs(step) < kLeastStep) return true;
        double expected = std::abs(value + step) - std::abs(value) + slope * step;
        // Counts leave residuals at zero, or a rounding away from it. So each trial is taken in place, in
        // liblinear's order, and that rounding is the same.
        double taken = 0, loss = 0;
        int halvings = 0;
        for (; halvings < kMostHalvings; ++halvings, taken = step, step /= 2, expected /= 2) {
          const double excess = std::abs(value + step) - std::abs(value) - kSufficient * expected,
                       back = taken - step;
          if (ceilings[j] * step * step + slope * step + excess <= 0) {
            add_row(column, back, r);
            break;
          }
          const auto [before, after] = sum_entries(column, [&](auto at, auto x) {
            const auto now = at(r), moved = at.set(r, now + back * x);
            return Two{cost_at(at, now) * now * now, cost_at(at, moved) * moved * moved};
          });
          if (halvings == 0) loss = before;
          if (excess + after - loss <= 0) break;
        }
        w_[j] += step;
        if (halvings == kMostHalvings) {
          std::copy(signs_.begin(), signs_.end(), r);
          for (Index k = 0; k < columns_.rows; ++k)
            if (w_[k] != 0) add_row(columns_[k], -w_[k], r);
        }
        return true;
      });
      if (sweeps == 0) first_total = violations.total;
      note_sweep(team_, log_, ++sweeps);
      const bool has_converged = violations.total <= tolerance_ * first_total;
      if (has_converged && std::exchange(active_.size, columns_.rows) == columns_.rows) break;
      if (has_converged) log_("*");
      margin = has_converged ? kInfinity<double> : violations.worst / rows_;
    }
    log_("\n");
    describe(sweeps, "\n", [&](Index i) { return r[i] * signs_[i] > 0 ? r[i] * r[i] : 0; });
    return sweeps;
  }

  // Each Newton step minimises a quadratic model of the loss by coordinate descent, to `target`.
  Index logistic() {
    constexpr double kRidge = 1e-12;
    constexpr Index kMostSweeps = 1000, kMostIdleSteps = 10;
    const Index size = columns_.rows, padded = signs_.size();
    Vector scores(padded), moves(padded), pulls(padded), bends(padded), slopes(size), curvatures(size),
        target(size);
    double margin = kInfinity<double>, first_total = 0, precision = 1;
    Index steps = 0;
    for (Index idle = 0; steps < most_steps_; ++steps) {
      for (Index i = 0; i < padded; i += kLanes<double>) {
        const auto [wrong, right] = chances(scores, i);
        store(&pulls[i], -load(&signs_[i]) * load(&costs_[i]) * wrong),
            store(&bends[i], load(&costs_[i]) * wrong * right);
      }
      const double *const pull = pulls.data(), *const bend = bends.data();
      double* const move = moves.data();
      Violations outer;
      active_.size = size;
      sweep([&](Index j, const Row<double> column) {
        const auto sums = sum_entries(
            column, [=](auto at, auto x) { return Two{x * at(pull), x * x * at(bend)}; }, {0, kRidge});
        slopes[j] = sums.first, curvatures[j] = sums.second;
        if (rests(w_[j], slopes[j], 1, margin)) return false;
        return outer.add(kinked_violation(w_[j], slopes[j], 1)), true;
      });
      if (steps == 0) first_total = outer.total;
      if (!(outer.total > tolerance_ * first_total) || idle++ >= kMostIdleSteps) break;
      margin = outer.worst / rows_;

      std::fill(moves.begin(), moves.end(), 0), std::copy_n(w_, size, target.begin());
      const Index candidates = active_.size;
      double inner_margin = kInfinity<double>;
      Index sweeps = 0;
      while (sweeps < kMostSweeps) {
        Violations inner;
        active_.shuffle(random_);
        sweep([&](Index j, const Row<double> column) {
          const double slope = total(
              column, [=](auto at, auto x) { return x * at(bend) * at(move); },
              slopes[j] + (target[j] - w_[j]) * kRidge);
          if (rests(target[j], slope, 1, inner_margin)) return false;
          const double step = std::clamp(kinked_step(target[j], slope, curvatures[j], 1), -10.0, 10.0);
          if (std::abs(step) < kLeastStep) return true;
          inner.add(kinked_violation(target[j], slope, 1));
          const double before = std::exchange(target[j], target[j] + step);
          idle = 0, add_row(column, target[j] - before, move);
          return true;
        });
        ++sweeps;
        const bool has_converged = !(inner.total > precision * first_total);
        if (has_converged && std::exchange(active_.size, candidates) == candidates) break;
        inner_margin = has_converged ? kInfinity<double> : inner.worst / rows_;
      }
      if (sweeps == 1) precision /= 4;
      search_line(scores, moves, slopes, target);
      team_.advance("iterations", 0), log_("iter %3ld  #CD cycles %ld\n", long(steps + 1), long(sweeps));
    }
    log_("=========================\n");
    describe(steps, "", [&](Index i) { return std::log1p(std::exp(-signs_[i] * scores[i])); });
    return steps;
  }

 private:
  template <class Loss>
  void describe(Index steps, const char* gap, Loss loss) const {
    if (!log_) return;
    log_("optimization finished, #iter = %ld\n", long(steps));
    if (steps >= most_steps_) log_("%sWARNING: reaching max number of iterations\n", gap);
    double objective = 0;
    for (Index j = 0; j < columns_.rows; ++j) objective += std::abs(w_[j]);
    for (Index i = 0; i < rows_; ++i) objective += costs_[i] * loss(i);
    const long size = columns_.rows, used = size - std::count(w_, w_ + size, 0);
    log_("Objective value = %f\n#nonzeros/#features = %ld/%ld\n", objective, used, size);
  }

  template <class Keep>
  UXL_INLINE void sweep(Keep keep) {
    const Rows<double> columns = columns_;
    const bool are_long = columns.entries > 16 * columns.rows;
    const auto fetch = [&](Index j, bool is_near) {
      if (is_near && are_long) return columns[j].prefetch();
      if (is_near) return __builtin_prefetch(columns[j].values), __builtin_prefetch(columns[j].columns);
      __builtin_prefetch(w_ + j);
      if (columns.starts) __builtin_prefetch(columns.starts + j);
    };
    active_.sweep(team_, columns.entries / columns.rows, fetch, [&](Index j) { return keep(j, columns[j]); });
  }

  // The probabilities of the wrong class and of the right one, for a vector of rows.
  Two<Vec<double>> chances(const Vector& scores, Index i) const {
    const Vec<double> margin = load(&signs_[i]) * load(&scores[i]);
    const Vec<double> odds = exp_lanes(max(-abs_lanes(margin), splat(-600.0))), share = 1 / (1 + odds);
    return {margin < 0 ? share : odds * share, margin < 0 ? odds * share : share};
  }

  // Goes to `target`, or a half or a quarter of the way, and so on.
  void search_line(Vector& scores, Vector& moves, const Vector& slopes, Vector& target) {
    const Row<double> there = whole(target.data(), columns_.rows);
    const auto changes = [&] {
      return sum_entries(there, [w = w_, g = slopes.data()](auto at, auto x) {
        return Two{magnitude(x) - magnitude(at(w)), at(g) * (x - at(w))};
      });
    };
    double expected = changes().first + changes().second;
    for (int halvings = 0; halvings < kMostHalvings; ++halvings, expected /= 2) {
      Vec<double> rise{};
      for (size_t i = 0; i < scores.size(); i += kLanes<double>) {
        const auto [wrong, right] = chances(scores, i);
        const Vec<double> u = -load(&signs_[i]) * load(&moves[i]);
        // Near the optimum the gain is far below the loss's last digit, so small moves take the series of
        // log(1 + wrong * (exp(u) - 1)).
        const Vec<double> v = wrong * u * (1 + u * (1. / 2 + u * (1. / 6 + u * (1. / 24 + u * (1. / 120)))));
        const Vec<double> series = v * (1 - v * (1. / 2 - v * (1. / 3 - v * (1. / 4 - v * (1. / 5)))));
        const Vec<double> ratio = right + wrong * exp_lanes(min(u, splat(700.0)));
        rise += load(&costs_[i]) * (abs_lanes(u) < 1e-3 ? series : log_lanes(ratio));
      }
      if (changes().first + sum_lanes(rise) <= kSufficient * expected) {
        std::copy(target.begin(), target.end(), w_);
        return add_row(whole(moves.data(), rows_), 1, scores.data());
      }
      for (Index j = 0; j < columns_.rows; ++j) target[j] = (w_[j] + target[j]) / 2;
      for (double& move : moves) move /= 2;
    }
  }

  Team& team_;
  const Log log_;
  const Rows<double>& columns_;
  Twister& random_;
  const Index rows_, most_steps_;
  double* const w_;
  double tolerance_;
  Vector signs_, costs_;
  ActiveSet active_;
};

// Returns whether the data and the solution are in range.
bool l1_descent(In<double> values, In<int32_t> indices, In<int32_t> starts, Index rows, In<double> targets,
                In<double> weights, In<double, 2> costs, int loss, double tolerance, Index most_steps,
                uint32_t seed, Out<double, 2> coefficients, Out<int32_t> steps) {
  const Rows<double> columns(values, indices, starts, rows);
  const Margins margins(rows, columns.rows, targets, weights, costs, loss, 0, tolerance, most_steps,
                        coefficients, steps);
  require(loss == kLogistic || loss == kSquaredHinge, "the loss must be a smooth one of classes");
  Team team(1);
  if (!std::isfinite(squared_norm(whole(columns.values, columns.entries)))) return false;
  Twister random(seed);
  for (Index p = 0; p < margins.problems; ++p) {
    Descent descent(team, columns, margins, p, random);
    margins.steps[p] = loss == kLogistic ? descent.logistic() : descent.squared_hinge();
  }
  return margins.is_finite();
}

const Binding binding([](nb::module_& module) { define(module, "l1_descent", l1_descent); });

}  // namespace
}  // namespace uxl::solvers
