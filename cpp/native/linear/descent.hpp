// Coordinate descent for the elastic net, with scikit-learn's steps and its rules for stopping.
// `Residuals` holds X and the residuals of the present coefficients, in a layout of its own.
#pragma once

#include <nanobind/stl/tuple.h>

#include <cmath>
#include <numeric>

#include "runtime/module.hpp"
#include "runtime/random.hpp"
#include "runtime/team.hpp"

namespace uxl {

// `Descent` of operations/descent.py. A `seed` below zero takes the columns in order.
struct DescentRules {
  double l1, l2;
  bool positive;
  double tolerance;
  Index most_sweeps, seed;
  bool screens, checks_last_column;
};

// The dual gap, the gap at which the descent would stop, and the number of sweeps.
using DescentEnd = std::tuple<double, double, Index>;

template <class Residuals>
class Descent {
 public:
  Descent(Team& team, Residuals& residuals, double* coefficients, const DescentRules& rules)
      : team_(team),
        R_(residuals),
        w_(coefficients),
        rules_(rules),
        slopes_(R_.norms.size()),
        active_(R_.norms.size()),
        is_dropped_(R_.norms.size()) {
    require(!active_.empty() && rules.l1 > 0 && rules.l2 >= 0 && rules.most_sweeps > 0,
            "a setting is out of range");
    std::iota(active_.begin(), active_.end(), 0);
    for (const Index j : active_) move(j, std::exchange(w_[j], 0));
  }

  DescentEnd run() {
    const double enough = rules_.tolerance * R_.squares;
    for (Index sweeps = 0;; ++sweeps) {
      team_.checkpoint(), team_.advance("iterations", 0);
      const bool has_settled = sweeps ? sweep() <= rules_.tolerance : rules_.screens;
      const bool is_at_last_column = sweeps && rules_.checks_last_column && active_.size() <= 1;
      if (!has_settled && sweeps < rules_.most_sweeps && !is_at_last_column) continue;
      const double gap = dual_gap();
      if (!(gap > enough) || sweeps == rules_.most_sweeps) return {gap, enough, sweeps};
      if (rules_.screens) screen(gap);
    }
  }

 private:
  // Steps once for each active column. Returns the largest step over the largest value.
  double sweep() {
    double longest = 0, largest = 0;
    R_.begin_sweep();
    for (size_t turn = 0; turn < active_.size(); ++turn) {
      const Index j = active_[rules_.seed < 0 ? turn : random_() % active_.size()];
      const double before = w_[j], norm = R_.norms[j];
      if ((before == 0 && R_.is_below_penalty(j)) || norm == 0) continue;
      if ((unwatched_ += R_.length(j) + 8) > 1 << 20) team_.checkpoint(), unwatched_ = 0;
      const double pull = R_.slope(j) + before * norm;
      const bool is_zero = !(std::abs(pull) > rules_.l1) || (rules_.positive && pull < 0);
      if (is_zero && before == 0) continue;
      move(j, is_zero ? 0 : (pull - std::copysign(rules_.l1, pull)) / (norm + rules_.l2));
      longest = std::max(longest, std::abs(w_[j] - before)), largest = std::max(largest, std::abs(w_[j]));
    }
    return largest == 0 ? 0 : longest / largest;
  }

  double dual_gap() {
    const Index columns = slopes_.size();
    R_.begin_sweep();
    team_.for_ranges(columns, grain_for(R_.work_per_slope(), 1), [&](Index begin, Index end, int) {
      // A dropped column's slope counts only if it passes the penalty.
      for (Index j = begin; j < end; ++j)
        slopes_[j] = is_dropped_[j] && R_.is_below_penalty(j) ? 0 : R_.slope(j) - rules_.l2 * w_[j];
    });
    double fit = 0, along = 0, size = 0;
    steepest_ = -HUGE_VAL;
    for (Index j = 0; j < columns; ++j) {
      steepest_ = std::max(steepest_, rules_.positive ? slopes_[j] : std::abs(slopes_[j]));
      fit += rules_.l2 * w_[j] * w_[j], size += std::abs(w_[j]);
    }
    R_.add_products(fit, along);
    const double scale = steepest_ > rules_.l1 ? rules_.l1 / steepest_ : 1;
    return fit * (1 + scale * scale) / 2 + rules_.l1 * size - scale * along;
  }

  // Drops the columns that the last gap shows to be zero at the optimum (Ndiaye et al., "Gap Safe screening
  // rules").
  void screen(double gap) {
    const double radius = std::sqrt(2 * (std::abs(gap) + 0x1p-50 * R_.squares)) / rules_.l1,
                 scale = std::max(rules_.l1, steepest_);
    std::erase_if(active_, [&](Index j) {
      const double norm = R_.norms[j];
      const bool stays =
          norm != 0 && 1 - std::abs(slopes_[j] / scale) <= radius * std::sqrt(norm + rules_.l2);
      return !stays && (move(j, 0), is_dropped_[j] = true);
    });
  }

  void move(Index j, double to) {
    if (const double step = to - std::exchange(w_[j], to); step != 0) R_.move(j, step);
  }

  Team& team_;
  Residuals& R_;
  double* w_;
  const DescentRules rules_;
  Xorshift random_{uint32_t(rules_.seed)};
  double steepest_ = 0;
  std::vector<double> slopes_;
  std::vector<int32_t> active_;
  std::vector<uint8_t> is_dropped_;
  Index unwatched_ = 0;
};

}  // namespace uxl
