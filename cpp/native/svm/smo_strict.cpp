// SMO with second-order pair selection and shrinking (Fan, Chen and Lin, 2005), rounded and scheduled as
// in scikit-learn, so that it takes the same steps. Variables in view lie in two Sides, one for each sign.
#include <numeric>

#include "svm/row_cache.hpp"
#include "svm/side.hpp"
#include "svm/smo.hpp"

namespace uxl {
namespace {

// Shrinking only masks a variable. Its sample leaves the view later, once carrying the masked ones has
// cost as much as bringing them back will: their pulls go stale, and the cached rows lose their columns.
//
// Ties are common, since a step leaves its two pulls equal, so every pull must have libsvm's last bit.
// libsvm rebuilds a masked variable's from a running sum over the variables at their upper bounds. That sum
// is kept for the samples in view, and its terms are recorded for the others to catch up on.
class Solver final : public DualSolver {
 public:
  Solver(Team& team, const SolverSettings& settings) : team_(team), settings_(settings) {}

  DualReport solve(KernelRows& kernel, const DualProblem& problem) override {
    kernel_ = &kernel, problem_ = problem, alpha_ = problem.alpha, cost_ = kernel.set.cost();
    samples_ = problem.samples.size(), live_ = variables_ = problem.variables;
    start();
    const DualReport report = run();
    for (Index v = 0; v < variables_; ++v) alpha_[v] = std::clamp(alpha_[v], 0.0, problem_.bounds[v]);
    return report;
  }

 private:
  struct Pair {
    Index i, j;
  };
  struct Extremes {
    double max_up = -kInfinity<double>, min_low = kInfinity<double>;
  };
  // A multiple of a sample's kernel row, and how many of the stale samples it is still to be added for.
  struct Term {
    int32_t sample, stale;
    double factor;
    bool is_bound;  // the factor is a variable's upper bound
  };

  void start() {
    order_.resize(variables_), pulls_.resize(variables_), column_.resize(samples_),
        diagonal_.resize(samples_);
    std::iota(order_.begin(), order_.end(), 0);
    rank_ = order_;
    revived_near_end_ = false;
    for (Index s = 0; s < samples_; ++s) diagonal_[s] = kernel_->set.diagonal[problem_.samples[s]];
    unit_diagonal_ = std::all_of(diagonal_.begin(), diagonal_.end(), [](double value) { return value == 1; });
    for (Index v = 0; v < variables_; ++v) pulls_[v] = linear_pull(v);
    bounded_.assign(samples_, 0);
    view_everything();
    if (samples_ <= std::min(kMostBatchRows, cache_.capacity())) {
      for (Index s = 0; s < samples_; ++s) request(s);
      compute_requested();
    }
    terms_.clear();
    for (Index v = 0; v < variables_; ++v)
      if (alpha_[v] > 0) terms_.push_back({int32_t(sample_of(v)), 0, -sign(v) * alpha_[v], at_top(v)});
    for_each_row(terms_, [&](const Term& term, const float* row) {
      for (Side& side : sides_) add_row(side.pull.data(), side.count, row + side.first_column, term.factor);
      if (term.is_bound && settings_.shrinking) add_row(bounded_in_view_.data(), samples_, row, term.factor);
    });
    select_all_up();
  }

  DualReport run() {
    DualReport report{};
    const Index period = std::min<Index>(variables_, 1000);
    for (Index countdown = period + 1;; ++report.steps) {
      if (report.steps == settings_.max_steps) {
        report.stopped_early = true, log()("WARN: libsvm Solver reached max_iter");
        break;
      }
      if ((unchecked_ += variables_ + 64) > (1 << 15)) team_.checkpoint(), unchecked_ = 0;
      if (report.steps % 64 == 63) team_.advance("iterations", 0, 64);
      if (--countdown == 0) {
        countdown = period;
        if (settings_.shrinking) shrink();
        log()(".");
      }
      Pair pair = select();
      if (pair.j < 0) {
        const bool is_whole = live_ == variables_;
        if (!is_whole) revive();
        log()("*");
        if (is_whole) break;
        if ((pair = select()).j < 0) break;
        countdown = 1;
      }
      if (!step(pair)) return {{NAN, NAN}, report.steps, false, true};
    }
    report.levels[0] = level(0), report.levels[1] = level(group(1));
    if (log()) describe(report);
    return report;
  }

  Log log() const { return Log(team_, problem_.number, true); }

  void describe(const DualReport& report) {
    log()("\noptimization finished, #iter = %ld\n", long(report.steps));
    if (live_ < variables_) revive();
    const bool is_regression = variables_ > samples_;
    const double margin = (report.levels[1] - report.levels[0]) / 2,
                 scale = settings_.by_sign && !is_regression ? margin : 1;
    if (settings_.by_sign) is_regression ? log()("epsilon = %f\n", -margin) : log()("C = %f\n", 1 / margin);
    double objective = 0;
    for (Index v = 0; v < variables_; ++v)
      objective += alpha_[v] * (problem_.linear[v] - sign(v) * pull(v)) / 2;
    long vectors = 0, bounded = 0;
    for (Index s = 0; s < samples_; ++s) {
      const double size = std::abs(alpha_[s] - (is_regression ? alpha_[s + samples_] : 0));
      vectors += size > 0, bounded += size >= problem_.bounds[s];
    }
    log()("obj = %f, rho = %f\nnSV = %ld, nBSV = %ld\n", objective / (scale * scale),
          -(report.levels[0] + report.levels[1]) / 2 / scale, vectors, bounded);
  }

  int side_of(Index v) const { return v >= problem_.positives; }
  double sign(Index v) const { return side_of(v) ? -1 : 1; }
  int group(int side) const { return settings_.by_sign ? side : 0; }
  Index sample_of(Index v) const { return v < samples_ ? v : v - samples_; }
  Index place(Index v) const { return column_[sample_of(v)] - sides_[side_of(v)].first_column; }
  double pull(Index v) const { return sides_[side_of(v)].pull[place(v)]; }
  bool in_I_up(Index v) const { return side_of(v) ? alpha_[v] > 0 : alpha_[v] < problem_.bounds[v]; }
  bool in_I_low(Index v) const { return side_of(v) ? alpha_[v] < problem_.bounds[v] : alpha_[v] > 0; }
  bool at_top(Index v) const { return alpha_[v] >= problem_.bounds[v]; }
  double linear_pull(Index v) const { return -sign(v) * problem_.linear[v]; }

  void mark(Index v) {
    Side& side = sides_[side_of(v)];
    side.I_up[place(v)] = rank_[v] < live_ && in_I_up(v) ? 0 : kInfinity<float>;
    side.I_low[place(v)] = rank_[v] < live_ && in_I_low(v) ? 0 : kInfinity<float>;
  }

  void select_all_up() {
    best_up_[0] = best_up_[1] = Best{rank_.data()};
    for (int side : {0, 1}) sides_[side].select_up<false>(best_up_[group(side)]);
  }

  Pair select() {
    Best partner{rank_.data()};
    double widest = -kInfinity<double>;
    for (int s : {0, 1}) {
      const Best& up = best_up_[group(s)];
      if (up.variable < 0) continue;
      const auto find = unit_diagonal_ ? &Side::find_partner<true> : &Side::find_partner<false>;
      const double diagonal = diagonal_[sample_of(up.variable)];
      widest = max(widest, (sides_[s].*find)(partner, up.value, diagonal, row(up.variable)));
    }
    if (widest < settings_.tolerance || partner.variable < 0) return {-1, -1};
    return {best_up_[group(side_of(partner.variable))].variable, partner.variable};
  }

  // Raises y * alpha for i and lowers it for j, as far as is best within the bounds.
  bool step(Pair pair) {
    const auto [i, j] = pair;
    const float *row_i = row(i), *row_j = row(j);
    const double bend =
        diagonal_[sample_of(i)] + diagonal_[sample_of(j)] - 2.0 * row_i[column_[sample_of(j)]];
    const double length = (pull(i) - pull(j)) / (bend > 0 ? bend : kFlattest);
    if (!std::isfinite(length) || !std::isfinite(bend)) return false;
    double a = alpha_[i] + sign(i) * length, b = alpha_[j] - sign(j) * length;
    clip(pair, a, b);
    const double change_i = sign(i) * (a - alpha_[i]), change_j = sign(j) * (b - alpha_[j]);
    move(i, a, row_i), move(j, b, row_j);
    mark(i), mark(j);
    best_up_[0] = best_up_[1] = Best{rank_.data()};
    for (int side : {0, 1})
      sides_[side].select_up<true>(best_up_[group(side)], row_i, change_i, row_j, change_j);
    spent_ += 1.5 * variables_ / samples_;
    return true;
  }

  // Brings a step's ends back along their line, first by i's bound and then by j's, or, for opposite signs,
  // first by the lower bounds. The order decides the rounding at a corner.
  void clip(Pair pair, double& a, double& b) const {
    const double top_a = problem_.bounds[pair.i], top_b = problem_.bounds[pair.j];
    if (side_of(pair.i) == side_of(pair.j)) {
      const double sum = alpha_[pair.i] + alpha_[pair.j];
      if (sum > top_a ? a > top_a : b < 0) a = std::min(sum, top_a), b = sum - a;
      if (sum > top_b ? b > top_b : a < 0) b = std::min(sum, top_b), a = sum - b;
      return;
    }
    const double lead = alpha_[pair.i] - alpha_[pair.j];
    const bool a_is_nearer_top = lead > top_a - top_b;
    if ((lead > 0 ? b : a) < 0) a = std::max(0.0, lead), b = a - lead;
    if (a_is_nearer_top && a > top_a) a = top_a, b = a - lead;
    if (!a_is_nearer_top && b > top_b) b = top_b, a = b + lead;
  }

  void move(Index v, double to, const float* row) {
    const bool was_at_top = at_top(v);
    alpha_[v] = to;
    if (at_top(v) == was_at_top || !settings_.shrinking) return;
    const double factor = (was_at_top ? sign(v) : -sign(v)) * problem_.bounds[v];
    add_row(bounded_in_view_.data(), view_.size(), row, factor);
    if (!stale_.empty()) missed_.push_back({int32_t(sample_of(v)), int32_t(stale_.size()), factor, true});
  }

  const float* row(Index v) {
    const Index wanted = sample_of(v);
    if (cache_.holds(wanted)) return cache_.use(wanted);
    std::vector<int32_t> guesses = likely_next(std::min(kernel_->batch(), cache_.capacity() / 8) - 1, wanted);
    for (const int32_t sample : guesses) request(sample);
    const float* found = request(wanted);
    spent_ += (guesses.size() + 1) * cost_;
    compute_requested();
    return found;
  }

  // The sample's place in the cache, which holds its row once compute_requested() has run.
  float* request(Index sample) {
    if (cache_.holds(sample)) return cache_.use(sample);
    requested_.push_back(problem_.samples[sample]);
    return requested_rows_.emplace_back(cache_.use(sample));
  }

  void compute_requested() {
    kernel_->compute(requested_, requested_rows_.data());
    unchecked_ += Index(requested_.size() * view_.size() * cost_) / 8;
    requested_.clear(), requested_rows_.clear();
  }

  // Visits each term with its kernel row, in order.
  template <class Visit>
  void for_each_row(const std::vector<Term>& terms, Visit visit) {
    const size_t batch = std::min(kMostBatchRows, cache_.capacity());
    const float* rows[kMostBatchRows];
    for (size_t first = 0; first < terms.size(); first += batch) {
      const size_t count = std::min(batch, terms.size() - first);
      if (first) team_.checkpoint();
      for (size_t k = 0; k < count; ++k) rows[k] = request(terms[first + k].sample);
      compute_requested();
      for (size_t k = 0; k < count; ++k) visit(terms[first + k], rows[k]);
    }
  }

  // The uncached samples that violate optimality most, from both ends. A wrong guess only wastes time.
  // Equal pulls are as a rule those of duplicates, of which the solver may need only one, so none is guessed.
  std::vector<int32_t> likely_next(Index count, Index except) {
    std::vector<int32_t> chosen;
    for (int direction = 0; direction < 2 && count > 0; ++direction) {
      guesses_.clear();
      for (const Side& side : sides_)
        for (Index t = 0; t < side.count; ++t) {
          const int32_t sample = view_[side.first_column + t];
          if ((direction ? side.I_low : side.I_up)[t] == 0 && !cache_.holds(sample) &&
              side.pull[t] == side.pull[t])
            guesses_.emplace_back(direction ? side.pull[t] : -side.pull[t], sample);
        }
      const auto end = guesses_.begin() + std::min<Index>((count + direction) / 2 + 1, guesses_.size());
      std::partial_sort(guesses_.begin(), end, guesses_.end(),
                        [](auto a, auto b) { return a.first < b.first; });
      for (auto guess = guesses_.begin(); guess != end; ++guess)
        if (guess + 1 != end && guess->first != guess[1].first &&
            (guess == guesses_.begin() || guess->first != guess[-1].first) && guess->second != except &&
            !std::count(chosen.begin(), chosen.end(), guess->second))
          chosen.push_back(guess->second);
    }
    return chosen;
  }

  Extremes extremes(int of_group) const {
    Extremes found;
    for (int s : {0, 1})
      for (Index t = 0; group(s) == of_group && t < sides_[s].count; ++t) {
        found.max_up = max(found.max_up, sides_[s].pull[t] - sides_[s].I_up[t]);
        found.min_low = min(found.min_low, sides_[s].pull[t] + sides_[s].I_low[t]);
      }
    return found;
  }

  double level(int of_group) const {
    double total = 0, free = 0;
    for (Index k = 0; k < live_; ++k)
      if (const Index v = order_[k]; group(side_of(v)) == of_group && in_I_up(v) && in_I_low(v))
        total += pull(v), ++free;
    const Extremes ends = extremes(of_group);
    return free ? total / free : (ends.max_up + ends.min_low) / 2;
  }

  // Masks the variables at a bound that no violating pair could hold now. The last one that stays
  // takes a masked one's rank, which decides later ties.
  void shrink() {
    const Extremes ends[] = {extremes(0), extremes(1)};
    const double gap = max(ends[0].max_up - ends[0].min_low, ends[1].max_up - ends[1].min_low);
    if (gap <= 10 * settings_.tolerance && !std::exchange(revived_near_end_, true)) {
      revive();
      if (!settings_.by_sign) log()("*");
    }
    const auto idle = [&](Index v) {
      const Extremes& end = ends[group(side_of(v))];
      return !in_I_up(v) ? pull(v) > end.max_up : !in_I_low(v) && pull(v) < end.min_low;
    };
    const Index before = live_;
    for (Index k = 0; k < live_; ++k) {
      if (!idle(order_[k])) continue;
      while (--live_ > k && idle(order_[live_])) continue;
      std::swap(order_[k], order_[live_]);
    }
    for (Index k = 0; k < before; ++k) rank_[order_[k]] = int32_t(k);
    for (Index k = live_; k < before; ++k) mark(order_[k]);
    narrow_if_due();
    select_all_up();
  }

  // Unmasks every variable. Its pull is the bounded variables' sum, the linear term, and then the free
  // variables' terms in the order of their ranks.
  void revive() {
    if (live_ == variables_) return;
    const auto is_free = [&](int32_t v) { return alpha_[v] > 0 && !at_top(v); };
    if (log() && 2 * std::count_if(order_.begin(), order_.begin() + live_, is_free) < live_)
      log()("\nWarning: using -h 0 may be faster\n");
    terms_.clear();
    for (Index k = 0; k < live_; ++k)
      if (const Index v = order_[k]; in_I_up(v) && in_I_low(v))
        terms_.push_back({int32_t(sample_of(v)), 0, -sign(v) * alpha_[v], false});
    save_view();
    rebuild_pulls(view_);
    if (!stale_.empty()) catch_up(), rebuild_pulls(stale_);
    live_ = variables_;
    stale_.empty() ? lay_out_view() : view_everything();
    select_all_up();
  }

  // For the masked variables of the samples that are the kernel's columns now.
  void rebuild_pulls(const std::vector<int32_t>& columns) {
    const Index count = columns.size(), stride = round_up(count, Side::kStep), signs = variables_ / samples_;
    const auto for_each_variable = [&](auto visit) {
      for (Index k = 0; k < signs; ++k)
        for (Index c = 0; c < count; ++c) visit(k * samples_ + columns[c], sums_[k * stride + c]);
    };
    sums_.assign(signs * stride, 0);
    for_each_variable([&](Index v, double& sum) { sum = bounded_[sample_of(v)] + linear_pull(v); });
    for_each_row(terms_, [&](const Term& term, const float* row) {
      for (Index k = 0; k < signs; ++k) add_row(&sums_[k * stride], count, row, term.factor);
    });
    for_each_variable([&](Index v, double sum) {
      if (rank_[v] >= live_) pulls_[v] = sum;
    });
  }

  // Makes the stale samples the kernel's columns, and adds the terms that each has missed.
  void catch_up() {
    set_columns(stale_);
    cache_.reset(samples_, stale_.size(), settings_.cache_bytes);
    sums_.resize(stale_.size());
    for (size_t c = 0; c < stale_.size(); ++c) sums_[c] = bounded_[stale_[c]];
    for_each_row(missed_, [&](const Term& term, const float* row) {
      const Index whole = term.stale - term.stale % Side::kStep;
      add_row(sums_.data(), whole, row, term.factor);
      for (Index c = whole; c < term.stale; ++c)
        sums_[c] = multiply_add<double>(row[c], term.factor, sums_[c]);
    });
    for (size_t c = 0; c < stale_.size(); ++c) bounded_[stale_[c]] = sums_[c];
  }

  void narrow_if_due() {
    const auto is_live = [&](Index s) {
      return rank_[s] < live_ || (variables_ > samples_ && rank_[s + samples_] < live_);
    };
    wasted_ += std::exchange(spent_, 0) * masked_samples_;
    masked_samples_ = view_.size() - std::ranges::count_if(view_, is_live);
    const double price = double(cache_.held()) * view_.size() * (stale_.empty() ? 1 + cost_ : 1);
    if (4 * masked_samples_ < Index(view_.size()) || wasted_ < price) return;
    save_view();
    std::vector<int32_t> kept;
    for (size_t c = 0; c < view_.size(); ++c)
      is_live(view_[c]) ? kept.push_back(int32_t(c)) : stale_.push_back(view_[c]);
    cache_.keep_columns(kept);
    std::erase_if(view_, std::not_fn(is_live));
    set_columns(view_);
    lay_out_view();
  }

  void view_everything() {
    view_.resize(samples_);
    std::iota(view_.begin(), view_.end(), 0);
    stale_.clear(), missed_.clear();
    cache_.reset(samples_, samples_, settings_.cache_bytes);
    kernel_->set_columns(problem_.samples);
    lay_out_view();
  }

  void set_columns(const std::vector<int32_t>& samples) {
    std::vector<int32_t> rows;
    for (const int32_t s : samples) rows.push_back(problem_.samples[s]);
    kernel_->set_columns(rows);
  }

  void save_view() {
    for (const Side& side : sides_)
      for (Index t = 0; t < side.count; ++t) pulls_[side.variables[t]] = side.pull[t];
    for (size_t c = 0; c < view_.size(); ++c) bounded_[view_[c]] = bounded_in_view_[c];
  }

  void lay_out_view() {
    wasted_ = spent_ = masked_samples_ = 0;
    bounded_in_view_.assign(round_up(view_.size(), Side::kStep), 0);
    const Index size = view_.size();
    const Index positives = std::lower_bound(view_.begin(), view_.end(), problem_.positives) - view_.begin();
    sides_[1].first_column = variables_ > samples_ ? 0 : positives;
    sides_[0].resize(positives), sides_[1].resize(size - sides_[1].first_column);
    for (Index c = 0; c < size; ++c) {
      column_[view_[c]] = int32_t(c);
      bounded_in_view_[c] = bounded_[view_[c]];
      for (Index v = view_[c]; v < variables_; v += samples_) {
        Side& side = sides_[side_of(v)];
        side.variables[place(v)] = int32_t(v);
        side.pull[place(v)] = pulls_[v];
        side.diagonal[place(v)] = diagonal_[view_[c]];
        mark(v);
      }
    }
  }

  Team& team_;
  const SolverSettings settings_;
  RowCache cache_;
  Index unchecked_ = 0;  // roughly the work since the last checkpoint

  KernelRows* kernel_;
  DualProblem problem_;
  double* alpha_;
  Index samples_, variables_;
  double cost_;  // of a kernel value

  Index live_;  // the variables order_[0, live_) are not masked, and rank_ inverts order_
  std::vector<int32_t> order_, rank_;
  bool revived_near_end_ = false;

  std::vector<int32_t> view_, column_;  // the samples in view, ascending, and each one's place there
  Side sides_[2];
  Best best_up_[2] = {};
  Index masked_samples_ = 0;
  double spent_ = 0, wasted_ = 0;  // cycles for each sample in view, and in all on the masked ones

  std::vector<int32_t> stale_;  // the samples out of view, in the order in which they left
  std::vector<Term> missed_, terms_;
  // What the variables at their upper bounds add to a pull: by sample, as last saved, and by column.
  std::vector<double> bounded_, bounded_in_view_;

  std::vector<double> pulls_, diagonal_, sums_;
  std::vector<int32_t> requested_;
  std::vector<float*> requested_rows_;
  bool unit_diagonal_;
  std::vector<std::pair<double, int32_t>> guesses_;
};

}  // namespace

std::unique_ptr<DualSolver> dual_solver(Team& team, const SolverSettings& settings) {
  return std::make_unique<Solver>(team, settings);
}

}  // namespace uxl
