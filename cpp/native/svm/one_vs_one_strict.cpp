// Small classes are put in blocks of consecutive ones, and a task takes all the pairs between two blocks,
// on one kernel matrix. A task for large classes takes one of their machines.
#include <numeric>

#include "runtime/random.hpp"
#include "svm/one_vs_one.hpp"
#include "svm/shared_rows.hpp"

namespace uxl {
namespace {

constexpr int kFolds = 5;  // a pair's machines are numbered by fold, and its own comes last
// Folds share their kernel matrix up to this many samples, if a value costs much more than copying it.
constexpr Index kMostSharedByFolds = 1024;
constexpr double kCostWorthSharing = 5;

struct Block {
  Index begin, end;  // classes
};

struct Task {
  int32_t first_block, second_block;
  int8_t first_machine, last_machine;
  bool shared;
};

// What one thread keeps from pair to pair.
class PairTrainer {
 public:
  PairTrainer(Team& team, const TrainingSet& set, const OneVsOne& fit, const SolverSettings& settings)
      : team_(team),
        fit_(fit),
        classes_(fit.classes),
        settings_(settings),
        solver_(dual_solver(team, settings)),
        direct_(kernel_rows(team, set)),
        shared_(*direct_) {}

  void run(const Task& task, Block first, Block second) {
    kernel_ = task.shared ? &shared_ : direct_.get();
    if (task.shared) {
      const auto start = [&](Index label) { return fit_.samples + classes_.starts[label]; };
      samples_.assign(start(first.begin), start(first.end));
      if (second.begin != first.begin)
        samples_.insert(samples_.end(), start(second.begin), start(second.end));
      shared_.share(samples_);
    }
    for (Index i = first.begin; i < first.end; ++i)
      for (Index j = std::max(second.begin, i + 1); j < second.end; ++j)
        for (int machine = task.first_machine; machine <= task.last_machine; ++machine) {
          number_ = fit_.held_out ? classes_.pair(i, j) * (kFolds + 1) + machine : classes_.pair(i, j);
          machine == kFolds ? train_pair(i, j) : train_fold(i, j, machine);
        }
  }

  Outcome outcome = Outcome::kConverged;

 private:
  void train_pair(Index i, Index j) {
    samples_.clear(), bounds_.clear();
    for (const Index label : {i, j})
      for (Index k = classes_.starts[label]; k < classes_.starts[label + 1]; ++k) add(k);
    const auto [intercept, steps] = solve(classes_.size(i));
    fit_.intercepts[classes_.pair(i, j)] = intercept, fit_.steps[classes_.pair(i, j)] = steps;
    const auto split = alpha_.begin() + classes_.size(i);
    std::copy(alpha_.begin(), split, fit_.coefficients + classes_.against(i, j));
    std::copy(split, alpha_.end(), fit_.coefficients + classes_.against(j, i));
  }

  // libsvm puts a fold's second class first, so its values change sign.
  void train_fold(Index i, Index j, int fold) {
    const Index firsts = classes_.size(i), count = firsts + classes_.size(j);
    const Index begin = fold * count / kFolds, end = (fold + 1) * count / kFolds;
    if (begin == end && settings_.max_steps < 0) return;  // all that it could do is run out of steps
    shuffle(count);
    const auto place = [&](Index k) {
      return k < firsts ? classes_.starts[i] + k : classes_.starts[j] + k - firsts;
    };
    const auto add_side = [&](bool first) {
      for (Index k = 0; k < count; ++k)
        if ((k < begin || k >= end) && (order_[k] < firsts) == first) add(place(order_[k]));
      return samples_.size();
    };
    samples_.clear(), bounds_.clear();
    const size_t positives = add_side(false), all = add_side(true);
    if (positives == 0 || positives == all) {
      values_.assign(end - begin, positives ? 1 : -1);
    } else {
      const double intercept = solve(positives).first;
      held_.clear();
      for (Index k = begin; k < end; ++k) held_.push_back(fit_.samples[place(order_[k])]);
      decide_held(intercept);
    }
    for (Index k = begin; k < end; ++k) {
      const Index own = order_[k];
      fit_.held_out[own < firsts ? classes_.against(i, j) + own : classes_.against(j, i) + own - firsts] =
          -values_[k - begin];
    }
  }

  // libsvm's order, which it draws afresh for each pair.
  void shuffle(Index count) {
    if (Index(order_.size()) == count) return;
    order_.resize(count);
    std::iota(order_.begin(), order_.end(), 0);
    Twister(seeded_).shuffle(order_.data(), count);
  }

  void add(Index place) { samples_.push_back(fit_.samples[place]), bounds_.push_back(fit_.bounds[place]); }

  // Leaves the samples' signed coefficients in alpha_, and returns the intercept and the steps. A fold in
  // which nu is infeasible gets no finite intercept, as in libsvm.
  std::pair<double, Index> solve(Index positives) {
    const Index count = samples_.size();
    alpha_.assign(count, 0), linear_.assign(count, settings_.by_sign ? 0 : -1);
    if (settings_.by_sign) {
      double total = 0;
      for (const double bound : bounds_) total = multiply_add(bound, fit_.nu, total);
      double left[] = {total / 2, total / 2};
      for (Index v = 0; v < count; ++v)
        left[v >= positives] -= alpha_[v] = std::min(bounds_[v], left[v >= positives]);
    }
    const DualReport report = solver_->solve(
        *kernel_, {samples_, count, positives, linear_.data(), bounds_.data(), alpha_.data(), number_});
    if (report.stopped_early) outcome = std::max(outcome, Outcome::kStoppedEarly);
    if (report.overflowed) outcome = Outcome::kOverflowed;
    const auto [plus, minus] = report.levels;
    const double margin = settings_.by_sign ? (minus - plus) / 2 : 1, scale = 1 / margin;
    for (Index v = 0; v < count; ++v) alpha_[v] *= v < positives ? scale : -scale;
    return {(plus + minus) / 2 / margin, report.steps};
  }

  // Leaves the last machine's decision values for held_ in values_.
  void decide_held(double intercept) {
    const Index count = held_.size(), stride = round_up(count, kPanel<double>);
    Index vectors = 0;
    for (size_t v = 0; v < samples_.size(); ++v)
      if (alpha_[v] != 0) samples_[vectors] = samples_[v], alpha_[vectors++] = alpha_[v];
    Log(team_, number_, true)("Total nSV = %ld\n", long(vectors));
    values_.assign(count, 0);
    kernel_->set_columns(held_);
    batch_.reserve(kMostBatchRows * stride);
    double* rows[kMostBatchRows];
    for (Index k = 0; k < kMostBatchRows; ++k) rows[k] = batch_.data() + k * stride;
    for (Index first = 0; first < vectors; first += kMostBatchRows) {
      const Index size = std::min(kMostBatchRows, vectors - first);
      kernel_->compute(std::span(samples_).subspan(first, size), rows);
      for (Index k = 0; k < size; ++k)
        for (Index c = 0; c < count; ++c)
          values_[c] = multiply_add(rows[k][c], alpha_[first + k], values_[c]);
    }
    for (double& value : values_) value += intercept;
  }

  Team& team_;
  const OneVsOne& fit_;
  const Classes& classes_;
  const SolverSettings& settings_;
  const std::unique_ptr<DualSolver> solver_;
  const std::unique_ptr<KernelRows> direct_;
  SharedRows shared_;
  KernelRows* kernel_ = nullptr;
  Index number_ = 0;  // of the machine, in libsvm's order

  std::vector<int32_t> samples_, held_, order_;
  std::vector<double> bounds_, linear_, alpha_, values_;
  Buffer<double> batch_;
  const Twister seeded_{fit_.seed};
};

}  // namespace

Outcome train_pairs(Team& team, const TrainingSet& set, const OneVsOne& fit, SolverSettings settings) {
  const auto size = [&](Block block) {
    return fit.classes.starts[block.end] - fit.classes.starts[block.begin];
  };
  std::vector<Block> blocks;
  for (Index label = 0; label < fit.classes.count; ++label) {
    if (blocks.empty() || size({blocks.back().begin, label + 1}) > SharedRows::kFewSamples / 2)
      blocks.push_back({label, label});
    ++blocks.back().end;
  }

  const int8_t first_machine = fit.held_out ? 0 : kFolds;
  const Index most_shared =
      fit.held_out && set.cost() >= kCostWorthSharing ? kMostSharedByFolds : SharedRows::kFewSamples;
  std::vector<Task> tasks;
  for (int32_t a = 0; a < Index(blocks.size()); ++a)
    for (int32_t b = a + (blocks[a].end == blocks[a].begin + 1); b < Index(blocks.size()); ++b) {
      if (a == b || size(blocks[a]) + size(blocks[b]) <= most_shared)
        tasks.push_back({a, b, first_machine, kFolds, true});
      else
        for (int8_t machine = kFolds; machine >= first_machine; --machine)
          tasks.push_back({a, b, machine, machine, false});
    }

  settings.cache_bytes /= std::clamp<Index>(tasks.size(), 1, team.size());
  std::vector<std::unique_ptr<PairTrainer>> trainers(team.size());
  team.for_each(tasks.size(), [&](Index t, int slot) {
    if (!trainers[slot]) trainers[slot] = std::make_unique<PairTrainer>(team, set, fit, settings);
    trainers[slot]->run(tasks[t], blocks[tasks[t].first_block], blocks[tasks[t].second_block]);
  });
  Outcome outcome = Outcome::kConverged;
  for (const auto& trainer : trainers)
    if (trainer) outcome = std::max(outcome, trainer->outcome);
  return outcome;
}

}  // namespace uxl
