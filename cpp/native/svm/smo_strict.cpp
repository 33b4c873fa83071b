// SMO with second-order pair selection and shrinking (Fan, Chen and Lin, 2005), rounded and scheduled as
// in scikit-learn, so that it takes the same steps. Variables in view lie in two Sides, one for each sign.
#include <numeric>

#include "svm/side.hpp"
#include "svm/smo.hpp"

namespace uxl {
namespace {

// Shrinking only masks a variable. Its sample leaves the view later, once carrying the masked ones has
// cost as much as bringing them back will: their pulls go stale, and the cached rows lose their columns.
class Solver {
 public:
  Solver(Team& team, KernelRows& kernel, RowCache& cache, const DualProblem& problem,
         const SolverSettings& settings)
      : team_(team),
        kernel_(kernel),
        cache_(cache),
        problem_(problem),
        settings_(settings),
        alpha_(problem.alpha),
        samples_(problem.samples.size()),
        variables_(problem.variables),
        live_(variables_),
        order_(variables_),
        column_(samples_),
        pulls_(variables_),
        diagonal_(samples_) {
    std::iota(order_.begin(), order_.end(), 0);
    rank_ = order_;
    for (Index s = 0; s < samples_; ++s) diagonal_[s] = kernel.diagonal(problem.samples[s]);
    unit_diagonal_ = std::all_of(diagonal_.begin(), diagonal_.end(), [](double value) { return value == 1; });
    // At alpha = 0 the gradient is the linear term. Every sample then catches up with the start.
    for (Index v = 0; v < variables_; ++v) known_pulls_.push_back(-sign(v) * problem.linear[v]);
    known_coefficients_.resize(samples_);
    view_everything();
  }

  DualReport run() {
    DualReport report{};
    const Index period = std::min<Index>(variables_, 1000);
    for (Index countdown = period + 1;; ++report.steps) {
      if (report.steps == settings_.max_steps) {
        report.stopped_early = true;
        break;
      }
      if (report.steps % 32 == 0) team_.checkpoint();
      if (--countdown == 0) {
        countdown = period;
        if (settings_.shrinking) shrink();
      }
      Pair pair = select();
      if (pair.j < 0) {
        if (live_ == variables_) break;
        revive();
        if ((pair = select()).j < 0) break;
        countdown = 1;
      }
      if (!step(pair)) return {{NAN, NAN}, report.steps, false};
    }
    report.levels[0] = level(0), report.levels[1] = level(group(1));
    return report;
  }

 private:
  struct Pair {
    Index i, j;
  };
  struct Extremes {
    double highest_riser = -kInfinity<double>, lowest_faller = kInfinity<double>;
  };

  int side_of(Index v) const { return v >= problem_.positives; }
  double sign(Index v) const { return side_of(v) ? -1 : 1; }
  int group(int side) const { return settings_.by_sign ? side : 0; }
  Index sample_of(Index v) const { return v < samples_ ? v : v - samples_; }
  Index place(Index v) const { return column_[sample_of(v)] - sides_[side_of(v)].first_column; }
  double pull(Index v) const { return sides_[side_of(v)].pull[place(v)]; }
  bool may_rise(Index v) const { return side_of(v) ? alpha_[v] > 0 : alpha_[v] < problem_.bounds[v]; }
  bool may_fall(Index v) const { return side_of(v) ? alpha_[v] < problem_.bounds[v] : alpha_[v] > 0; }
  double coefficient(Index s) const {
    return sign(s) * alpha_[s] - (variables_ > samples_ ? alpha_[s + samples_] : 0);
  }

  void mark(Index v) {
    Side& side = sides_[side_of(v)];
    side.rise[place(v)] = rank_[v] < live_ && may_rise(v) ? 0 : kInfinity<float>;
    side.fall[place(v)] = rank_[v] < live_ && may_fall(v) ? 0 : kInfinity<float>;
  }

  void find_risers() {
    risers_[0] = risers_[1] = Best{rank_.data()};
    for (int side : {0, 1}) sides_[side].find_riser<false>(risers_[group(side)]);
  }

  Pair select() {
    Best partner{rank_.data()};
    double widest = -kInfinity<double>;
    for (int s : {0, 1}) {
      const Best& riser = risers_[group(s)];
      if (riser.variable < 0) continue;
      const auto find = unit_diagonal_ ? &Side::find_partner<true> : &Side::find_partner<false>;
      const double diagonal = diagonal_[sample_of(riser.variable)];
      widest = max(widest, (sides_[s].*find)(partner, riser.value, diagonal, row(riser.variable)));
    }
    if (widest < settings_.tolerance || partner.variable < 0) return {-1, -1};
    return {risers_[group(side_of(partner.variable))].variable, partner.variable};
  }

  // Raises y * alpha for i and lowers it for j, as far as is best within the bounds.
  bool step(Pair pair) {
    const auto [i, j] = pair;
    const float *row_i = row(i), *row_j = row(j);
    const double bend =
        diagonal_[sample_of(i)] + diagonal_[sample_of(j)] - 2.0 * row_i[column_[sample_of(j)]];
    const double length = (pull(i) - pull(j)) / (bend > 0 ? bend : kFlattest);
    if (!std::isfinite(length) || !std::isfinite(bend)) return false;
    const double same = sign(i) * sign(j), conserved = alpha_[i] + same * alpha_[j];
    const double end_i = side_of(i) ? 0 : problem_.bounds[i], end_j = side_of(j) ? problem_.bounds[j] : 0;
    double a = alpha_[i] + sign(i) * length, b = alpha_[j] - sign(j) * length;
    if (sign(i) * (a - end_i) > 0) a = end_i, b = same * (conserved - a);
    if (sign(j) * (end_j - b) > 0) b = end_j, a = conserved - same * b;
    a = std::clamp(a, 0.0, problem_.bounds[i]), b = std::clamp(b, 0.0, problem_.bounds[j]);
    const double change_i = sign(i) * (a - alpha_[i]), change_j = sign(j) * (b - alpha_[j]);
    alpha_[i] = a, alpha_[j] = b;
    mark(i), mark(j);
    risers_[0] = risers_[1] = Best{rank_.data()};
    for (int side : {0, 1})
      sides_[side].find_riser<true>(risers_[group(side)], row_i, change_i, row_j, change_j);
    spent_ += 1.5 * variables_ / samples_;
    return true;
  }

  const float* row(Index v) {
    const Index wanted = sample_of(v);
    if (cache_.holds(wanted)) return cache_.use(wanted);
    std::vector<int32_t> batch = likely_next(std::min(kernel_.batch(), cache_.capacity() / 8) - 1, wanted);
    batch.push_back(int32_t(wanted));
    std::vector<float*> rows;
    for (int32_t& sample : batch) rows.push_back(cache_.use(sample)), sample = problem_.samples[sample];
    kernel_.compute(batch, rows.data());
    spent_ += batch.size() * kernel_.cost();
    return rows.back();
  }

  // The uncached samples that violate optimality most, from both ends. A wrong guess only wastes time.
  std::vector<int32_t> likely_next(Index count, Index except) {
    std::vector<int32_t> chosen;
    for (int direction = 0; direction < 2 && count > 0; ++direction) {
      guesses_.clear();
      for (const Side& side : sides_)
        for (Index t = 0; t < side.count; ++t) {
          const int32_t sample = view_[side.first_column + t];
          if ((direction ? side.fall : side.rise)[t] == 0 && !cache_.holds(sample) &&
              side.pull[t] == side.pull[t])
            guesses_.emplace_back(direction ? side.pull[t] : -side.pull[t], sample);
        }
      const auto end = guesses_.begin() + std::min<Index>((count + direction) / 2, guesses_.size());
      std::partial_sort(guesses_.begin(), end, guesses_.end());
      for (auto guess = guesses_.begin(); guess != end; ++guess)
        if (guess->second != except && !std::count(chosen.begin(), chosen.end(), guess->second))
          chosen.push_back(guess->second);
    }
    return chosen;
  }

  Extremes extremes(int of_group) const {
    Extremes found;
    for (int s : {0, 1})
      for (Index t = 0; group(s) == of_group && t < sides_[s].count; ++t) {
        found.highest_riser = max(found.highest_riser, sides_[s].pull[t] - sides_[s].rise[t]);
        found.lowest_faller = min(found.lowest_faller, sides_[s].pull[t] + sides_[s].fall[t]);
      }
    return found;
  }

  double level(int of_group) const {
    double total = 0, free = 0;
    for (Index k = 0; k < live_; ++k)
      if (const Index v = order_[k]; group(side_of(v)) == of_group && may_rise(v) && may_fall(v))
        total += pull(v), ++free;
    const Extremes ends = extremes(of_group);
    return free ? total / free : (ends.highest_riser + ends.lowest_faller) / 2;
  }

  // Masks the variables at a bound that no violating pair could hold now. The last live one takes a
  // masked one's rank, which decides later ties.
  void shrink() {
    const Extremes ends[] = {extremes(0), extremes(1)};
    const double gap =
        max(ends[0].highest_riser - ends[0].lowest_faller, ends[1].highest_riser - ends[1].lowest_faller);
    if (gap <= 10 * settings_.tolerance && !std::exchange(revived_near_end_, true)) revive();
    const auto idle = [&](Index v) {
      const Extremes& end = ends[group(side_of(v))];
      return !may_rise(v) ? pull(v) > end.highest_riser : !may_fall(v) && pull(v) < end.lowest_faller;
    };
    const Index before = live_;
    for (Index k = 0; k < live_;) {
      if (idle(order_[k]))
        std::swap(order_[k], order_[--live_]);
      else
        ++k;
    }
    for (Index k = 0; k < before; ++k) rank_[order_[k]] = int32_t(k);
    for (Index k = live_; k < before; ++k) mark(order_[k]);
    narrow_if_due();
    find_risers();
  }

  void revive() {
    live_ = variables_;
    if (Index(view_.size()) < samples_) return view_everything();
    for (Index v = 0; v < variables_; ++v) mark(v);
    find_risers();
  }

  void narrow_if_due() {
    wasted_ += std::exchange(spent_, 0) * masked_samples_;
    std::vector<int32_t> kept, view;
    for (size_t c = 0; c < view_.size(); ++c)
      if (const Index s = view_[c];
          rank_[s] < live_ || (variables_ > samples_ && rank_[s + samples_] < live_))
        kept.push_back(int32_t(c)), view.push_back(int32_t(s));
    masked_samples_ = view_.size() - view.size();
    const bool whole = Index(view_.size()) == samples_;
    const double price = double(cache_.held()) * view_.size() * (whole ? 1 + kernel_.cost() : 1);
    if (4 * masked_samples_ < Index(view_.size()) || wasted_ < price) return;
    save_pulls();
    if (whole) {
      known_pulls_ = pulls_;
      for (Index s = 0; s < samples_; ++s) known_coefficients_[s] = coefficient(s);
    }
    cache_.keep_columns(kept);
    set_view(std::move(view));
  }

  // A sample out of view has the pull that it had when the view was last whole, less what the
  // coefficients' changes since then add up to.
  void view_everything() {
    constexpr Index kBatch = 4 * kTileRows;
    save_pulls();
    std::vector<int32_t> all(samples_), stale, changed;
    std::iota(all.begin(), all.end(), 0);
    std::set_difference(all.begin(), all.end(), view_.begin(), view_.end(), std::back_inserter(stale));
    std::copy_if(all.begin(), all.end(), std::back_inserter(changed),
                 [&](Index s) { return coefficient(s) != known_coefficients_[s]; });
    std::vector<double> totals(stale.size());
    if (!changed.empty()) {
      kernel_.set_columns(rows_of(stale));
      cache_.reset(kBatch, stale.size(), settings_.cache_bytes);
      std::vector<float*> rows;
      while (cache_.held() < cache_.capacity()) rows.push_back(cache_.use(cache_.held()));
      for (size_t first = 0; first < changed.size(); first += rows.size()) {
        const auto batch = std::span(changed).subspan(first, std::min(rows.size(), changed.size() - first));
        kernel_.compute(rows_of(batch), rows.data());
        for (size_t k = 0; k < batch.size(); ++k) {
          const double change = coefficient(batch[k]) - known_coefficients_[batch[k]];
          for (size_t c = 0; c < stale.size(); ++c)
            totals[c] = multiply_add<double>(rows[k][c], change, totals[c]);
        }
      }
    }
    for (size_t c = 0; c < stale.size(); ++c)
      for (Index v = stale[c]; v < variables_; v += samples_) pulls_[v] = known_pulls_[v] - totals[c];
    cache_.reset(samples_, samples_, settings_.cache_bytes);
    set_view(std::move(all));
    find_risers();
  }

  std::vector<int32_t> rows_of(std::span<const int32_t> samples) const {
    std::vector<int32_t> rows;
    for (const int32_t s : samples) rows.push_back(problem_.samples[s]);
    return rows;
  }

  void save_pulls() {
    for (const Side& side : sides_)
      for (Index t = 0; t < side.count; ++t) pulls_[side.variables[t]] = side.pull[t];
  }

  void set_view(std::vector<int32_t> view) {
    view_ = std::move(view);
    wasted_ = spent_ = masked_samples_ = 0;
    kernel_.set_columns(rows_of(view_));
    const Index size = view_.size();
    const Index positives = std::lower_bound(view_.begin(), view_.end(), problem_.positives) - view_.begin();
    sides_[1].first_column = variables_ > samples_ ? 0 : positives;
    sides_[0].resize(positives), sides_[1].resize(size - sides_[1].first_column);
    for (Index c = 0; c < size; ++c) {
      column_[view_[c]] = int32_t(c);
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
  KernelRows& kernel_;
  RowCache& cache_;
  const DualProblem& problem_;
  const SolverSettings& settings_;
  double* const alpha_;
  const Index samples_, variables_;

  Index live_;  // the variables order_[0, live_) are not masked, and rank_ inverts order_
  std::vector<int32_t> order_, rank_;
  bool revived_near_end_ = false;

  std::vector<int32_t> view_, column_;  // the samples in view, ascending, and each one's place there
  Side sides_[2];
  Best risers_[2] = {};
  Index masked_samples_ = 0;
  double spent_ = 0, wasted_ = 0;  // cycles for each sample in view, and in all on the masked ones

  std::vector<double> pulls_, known_pulls_, known_coefficients_, diagonal_;
  bool unit_diagonal_;
  std::vector<std::pair<double, int32_t>> guesses_;
};

}  // namespace

DualReport solve_dual(Team& team, KernelRows& kernel, RowCache& cache, const DualProblem& problem,
                      const SolverSettings& settings) {
  return Solver(team, kernel, cache, problem, settings).run();
}

}  // namespace uxl
