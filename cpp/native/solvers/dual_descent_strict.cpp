// Coordinate descent on the duals of L2-penalised problems: Hsieh et al. (2008) for the hinges, Ho and Lin
// (2012) for regression, and Yu et al. (2011) for the logistic loss. All about a row lies in one cache line.
#include "solvers/margins.hpp"

namespace uxl::solvers {
namespace {

struct alignas(64) Variable {
  Row<double> row;
  double alpha, target, curvature;
  double bound;  // of alpha
  double extra;  // the squared losses' addition to the diagonal, or the logistic loss's bound - alpha
};

class Descent {
 public:
  Descent(Team& team, const Rows<double>& X, const In<int32_t>& order, double bias, const Margins& margins,
          Index problem, Twister& random)
      : team_(team),
        log_(team, problem),
        margins_(margins),
        random_(random),
        count_(order.size()),
        cols_(X.cols),
        work_(X.entries / X.rows),
        bias_(bias),
        w_(margins.solution(problem)),
        variables_(count_),
        active_(count_) {
    std::fill_n(w_, margins.size, 0);
    const bool squared = margins.loss == kSquaredHinge || margins.loss == kSquaredInsensitive;
    for (Index i = 0; i < count_; ++i) {
      const Index row = order.data()[i];
      const double cost = margins.cost(problem, row), diagonal = squared ? 0.5 / cost : 0;
      const double norm = squared_norm(X[row], margins.is_regression() ? 0 : diagonal) + bias * bias;
      variables_[i] = {X[row],
                       0,
                       margins.target(problem, row),
                       margins.is_regression() ? norm + diagonal : norm,
                       squared ? kInfinity<double> : cost,
                       diagonal};
    }
  }

  // Returns the number of sweeps. It also ends if `abandoned` is set.
  Index solve(Index most_sweeps, const std::atomic<bool>& abandoned) {
    const auto goes_on = [&](Index sweeps) { return sweeps < most_sweeps && !abandoned; };
    const Index sweeps = margins_.loss == kLogistic ? logistic(goes_on)
                         : margins_.is_regression() ? regression(goes_on)
                                                    : hinge(goes_on);
    if (bias_) w_[cols_] = intercept_;
    if (log_) describe(sweeps);
    return sweeps;
  }

 private:
  void describe(Index sweeps) const {
    const bool is_logistic = margins_.loss == kLogistic, is_regression = margins_.is_regression();
    log_("\noptimization finished, #iter = %ld\n", long(sweeps));
    if (sweeps >= margins_.most_steps)
      log_("\nWARNING: reaching max number of iterations\nUsing -s %d may be faster%s\n\n",
           is_logistic     ? 0
           : is_regression ? 11
                           : 2,
           is_regression ? "" : " (also see FAQ)");
    double objective = squared_norm(whole(w_, margins_.size)) / 2;
    long vectors = 0;
    for (Index i = 0; i < count_; ++i) {
      const Variable& v = variables_[i];
      vectors += v.alpha != 0;
      if (is_logistic)
        objective += v.alpha * std::log(v.alpha) + v.extra * std::log(v.extra) - v.bound * std::log(v.bound);
      else
        objective += v.extra * v.alpha * v.alpha / 2 +
                     (is_regression ? margins_.epsilon * std::abs(v.alpha) - v.target * v.alpha : -v.alpha);
    }
    log_("Objective value = %f\n", objective);
    if (!is_logistic) log_("nSV = %ld\n", vectors);
  }

  UXL_INLINE double score(const Variable& v, double start = 0) const {
    return dot(v.row, w_, start) + intercept_ * bias_;
  }
  UXL_INLINE void move(const Variable& v, double by) { add_row(v.row, by, w_), intercept_ += by * bias_; }

  template <class Keep>
  UXL_INLINE void sweep(Keep keep) {
    Variable* const variables = variables_.data();
    active_.shuffle(random_);
    active_.sweep(
        team_, work_,
        [=](Index i, bool is_near) {
          is_near ? variables[i].row.prefetch() : __builtin_prefetch(variables + i);
        },
        [&](Index i) { return keep(variables[i]); });
  }

  // The active set has converged. Returns whether that is all the rows, and else brings them back.
  bool is_complete() {
    if (active_.size < count_) log_("*");
    return std::exchange(active_.size, count_) == count_;
  }

  template <class GoesOn>
  Index hinge(GoesOn goes_on) {
    constexpr double kNone = kInfinity<double>;
    double ceiling = kNone, floor = -kNone;  // of the slopes of the variables at a bound that stay
    Index sweeps = 0;
    while (goes_on(sweeps)) {
      double highest = -kNone, lowest = kNone;
      sweep([&](Variable& v) {
        const double slope = score(v) * v.target - 1 + v.alpha * v.extra;
        const bool at_zero = v.alpha == 0, at_bound = !at_zero && v.alpha == v.bound;
        if ((at_zero & (slope > ceiling)) | (at_bound & (slope < floor))) return false;
        const double projected = (at_zero & (slope >= 0)) | (at_bound & (slope <= 0)) ? 0 : slope;
        highest = std::max(highest, projected), lowest = std::min(lowest, projected);
        if (std::abs(projected) > kLeastStep) {
          const double moved = std::min(std::max(v.alpha - slope / v.curvature, 0.0), v.bound);
          move(v, (moved - v.alpha) * v.target), v.alpha = moved;
        }
        return true;
      });
      note_sweep(team_, log_, ++sweeps);
      const bool has_converged = highest - lowest <= margins_.tolerance;
      if (has_converged && is_complete()) break;
      ceiling = has_converged || highest <= 0 ? kNone : highest;
      floor = has_converged || lowest >= 0 ? -kNone : lowest;
    }
    return sweeps;
  }

  template <class GoesOn>
  Index regression(GoesOn goes_on) {
    const double epsilon = margins_.epsilon;
    double margin = kInfinity<double>, first_total = 0;
    Index sweeps = 0;
    while (goes_on(sweeps)) {
      double worst = 0, total = 0;
      sweep([&](Variable& v) {
        const double slope = score(v, v.extra * v.alpha - v.target);
        double violation = kinked_violation(v.alpha, slope, epsilon);
        if (v.alpha != 0 && std::abs(v.alpha) >= v.bound) {
          const double inward = v.alpha > 0 ? slope + epsilon : epsilon - slope;
          if (inward < -margin) return false;
          violation = std::max(inward, 0.0);
        } else if (rests(v.alpha, slope, epsilon, margin)) {
          return false;
        }
        worst = std::max(worst, violation), total += violation;
        const double step = kinked_step(v.alpha, slope, v.curvature, epsilon);
        const double moved = std::min(std::max(v.alpha + step, -v.bound), v.bound);
        if (!(std::abs(step) < kLeastStep) && moved != v.alpha) move(v, moved - v.alpha), v.alpha = moved;
        return true;
      });
      if (sweeps == 0) first_total = total;
      note_sweep(team_, log_, ++sweeps);
      const bool has_converged = total <= margins_.tolerance * first_total;
      if (has_converged && is_complete()) break;
      margin = has_converged ? kInfinity<double> : worst;
    }
    return sweeps;
  }

  // Of alpha and bound - alpha, Newton's method solves for the one that will be smaller.
  template <class GoesOn>
  Index logistic(GoesOn goes_on) {
    for (Index i = 0; i < count_; ++i) {
      Variable& v = variables_[i];
      v.alpha = std::min(1e-3 * v.bound, 1e-8), v.extra = v.bound - v.alpha;
      move(v, v.target * v.alpha);
    }
    double precision = 1e-2;
    Index sweeps = 0;
    while (goes_on(sweeps)) {
      double worst = 0;
      Index newton_steps = 0;
      sweep([&](Variable& v) {
        const double margin = score(v) * v.target;
        const bool flips = 0.5 * v.curvature * (v.extra - v.alpha) + margin < 0;
        const double sign = flips ? -1 : 1, before = flips ? v.extra : v.alpha;
        const auto slope_at = [&](double z) {
          return v.curvature * (z - before) + sign * margin + std::log(z / (v.bound - z));
        };
        double z = v.bound - before < 0.5 * v.bound ? 0.1 * before : before, slope = slope_at(z);
        worst = std::max(worst, std::abs(slope));
        int steps = 0;
        for (; steps <= 100 && !(std::abs(slope) < precision); ++steps, slope = slope_at(z)) {
          const double next = z - slope / (v.curvature + v.bound / (v.bound - z) / z);
          z = next <= 0 ? z * 0.1 : next;
        }
        if (steps) {
          v.alpha = flips ? v.bound - z : z, v.extra = flips ? z : v.bound - z;
          move(v, sign * (z - before) * v.target), newton_steps += steps;
        }
        return true;
      });
      note_sweep(team_, log_, ++sweeps);
      if (worst < margins_.tolerance) break;
      if (newton_steps <= count_ / 10)
        precision = std::max(std::min(1e-8, margins_.tolerance), 0.1 * precision);
    }
    return sweeps;
  }

  Team& team_;
  const Log log_;
  const Margins& margins_;
  Twister& random_;
  const Index count_, cols_, work_;
  const double bias_;
  double* const w_;
  double intercept_ = 0;
  Buffer<Variable> variables_;
  ActiveSet active_;
};

// A `bias` that is not zero is one more column. One stream of draws serves the problems in turn. To go
// `side_by_side` the later ones need streams of their own, which lead to the same optimum. So if any is slow
// to reach it, they start again in turn. Returns whether the solution is finite.
bool dual_descent(In<double> values, In<int32_t> columns, In<int32_t> starts, Index cols, In<int32_t> order,
                  double bias, In<double> targets, In<double> weights, In<double, 2> costs, int loss,
                  double epsilon, double tolerance, Index most_steps, uint32_t seed, bool side_by_side,
                  Out<double, 2> coefficients, Out<int32_t> steps, int threads) {
  const Rows<double> X(values, columns, starts, cols);
  require_order(order, X.rows);
  const Margins margins(X.rows, cols + (bias != 0), targets, weights, costs, loss, epsilon, tolerance,
                        most_steps, coefficients, steps);
  Team team(threads);
  Twister stream(seed);
  const std::atomic<bool> never = false;
  std::atomic<bool> is_slow = false;
  const Index patience = most_steps / 2;
  team.for_each(side_by_side ? margins.problems : 1, [&](Index p, int) {
    if (p && is_slow) return;
    Twister own(seed + p);
    Descent descent(team, X, order, bias, margins, p, p ? own : stream);
    margins.steps[p] = p ? descent.solve(patience, is_slow) : descent.solve(most_steps, never);
    if (margins.steps[p] >= patience) is_slow = true;
  });
  for (Index p = 1; (is_slow || !side_by_side) && p < margins.problems; ++p)
    margins.steps[p] = Descent(team, X, order, bias, margins, p, stream).solve(most_steps, never);
  return margins.is_finite();
}

const Binding binding([](nb::module_& module) { define(module, "dual_descent", dual_descent); });

}  // namespace
}  // namespace uxl::solvers
