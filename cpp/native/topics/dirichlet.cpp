// Variational Bayes for latent Dirichlet allocation (Hoffman, Blei and Bach, 2010), on a CSR matrix of
// counts. A document's words are gathered once, words[entry][topic], and vectors run across the topics.
#include <numeric>

#include "runtime/elementary.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;

// Bernardo's algorithm AS 103, with scikit-learn's limits, so that its error of 1e-9 is the same. The
// reciprocals that raise x to 6 are added as one fraction.
UXL_INLINE V digamma(V x) {
  V raised = x, above{}, below = splat(1.0);
  UXL_UNROLL for (int step = 0; step < 6; ++step) {
    const auto is_low = raised < 6;
    above = is_low ? above * raised + below : above, below = is_low ? below * raised : below;
    raised = is_low ? raised + 1 : raised;
  }
  const V shared = 1 / (raised * below), inverse = shared * below, square = inverse * inverse;
  const V series =
      log_lanes(raised) - inverse / 2 - square * (1. / 12 - square * (1. / 120 - square * (1. / 252)));
  const auto is_tiny = x <= 1e-6;
  return (is_tiny ? splat(-0.577215664901532861) : series) - (is_tiny ? 1 / x : above * raised * shared);
}

// exp(E[log p]) for p from a Dirichlet distribution. The padding of both is zero.
UXL_INLINE void geometric_means(const double* parameters, Index count, double* out) {
  V sum{};
  for (Index k = 0; k < count; k += kWidth) sum += load(parameters + k);
  const V of_total = digamma(splat(sum_lanes(sum)));
  for (Index k = 0; k < count; k += kWidth)
    store(out + k, exp_lanes(digamma(load(parameters + k)) - of_total));
}

// `topics` is exp(E[log beta]), by [word][topic]. `shares` holds each document's start, and gets its result.
// If `weights` has rows, it gets exp(E[log theta]), and `ratios` each count over its word's probability.
void document_topics(In<double> counts, In<int32_t> columns, In<int32_t> starts, Strided<double> topic_array,
                     double prior, double floor, Index most_steps, double tolerance, Out<double, 2> shares,
                     Out<double, 2> weights, Out<double> ratios, int threads) {
  const Matrix<double> topics = matrix(topic_array);
  const Compressed<double> X = compressed(counts, columns, starts, topics.rows);
  const Index count = topics.cols, width = round_up(count, kWidth);
  const bool reports = weights.shape(0) > 0;
  require(count >= 1, "there must be topics");
  require_shape(shares, "shares", X.rows, count);
  if (reports) require_shape(weights, "weights", X.rows, count), require_shape(ratios, "ratios", X.entries());
  std::vector<double> priors(width);
  std::fill_n(priors.begin(), count, prior);
  Team team(threads);
  std::vector<Buffer<double>> buffers(team.size());
  Scratch<int32_t> last_places(team, X.cols);
  team.for_ranges(X.rows, 8, [&](Index begin, Index end, int slot) {
    for (Index d = begin; d < end; ++d) {
      const Index first = X.starts[d], length = X.starts[d + 1] - first;
      buffers[slot].reserve((length + 2) * width + length);
      double *const gamma = buffers[slot].data(), *const theta = gamma + width, *const words = theta + width;
      double* const ratio = words + length * width;
      std::fill(gamma, ratio, 0), std::copy_n(shares.data() + d * count, count, gamma);
      for (Index e = 0; e < length; ++e)
        for (Index k = 0; k < count; ++k) words[e * width + k] = topics(X.indices[first + e], k);
      const auto explain = [&] {
        geometric_means(gamma, width, theta);
        for (Index e = 0; e < length; ++e) {
          V sum{};
          for (Index k = 0; k < width; k += kWidth) sum += load(theta + k) * load(words + e * width + k);
          ratio[e] = X.values[first + e] / (sum_lanes(sum) + floor);
        }
      };
      for (Index step = 0; step < most_steps; ++step) {
        if (step % 64 == 63 || length * width > 1 << 16) team.checkpoint();
        explain();
        V change{};
        for (Index k = 0; k < width; k += kWidth) {
          V even{}, odd{};
          Index e = 0;
          for (; e + 1 < length; e += 2)
            even += ratio[e] * load(words + e * width + k),
                odd += ratio[e + 1] * load(words + (e + 1) * width + k);
          if (e < length) even += ratio[e] * load(words + e * width + k);
          const V next = load(theta + k) * (even + odd) + load(&priors[k]);
          change += abs_lanes(next - load(gamma + k)), store(gamma + k, next);
        }
        if (sum_lanes(change) / count < tolerance) break;
      }
      std::copy_n(gamma, count, shares.data() + d * count);
      if (!reports) continue;
      explain(), std::copy_n(theta, count, weights.data() + d * count);
      // Of a word that is stored twice, scikit-learn's statistics count the last entry.
      int32_t* const last = last_places[slot];
      for (Index e = 0; e < length; ++e) last[X.indices[first + e]] = e;
      for (Index e = 0; e < length; ++e)
        ratios.data()[first + e] = last[X.indices[first + e]] == e ? ratio[e] : 0;
    }
  });
}

// By [topic][word]: updated = keep * old + offset + gain * expected counts, and its exp(E[log beta]).
void update_topics(In<double> ratios, In<int32_t> columns, In<int32_t> starts, In<double, 2> weights,
                   In<double, 2> old, In<double, 2> old_means, double keep, double offset, double gain,
                   Out<double, 2> updated, Out<double, 2> means, int threads) {
  const Index count = old.shape(0), words = old.shape(1), width = round_up(words, kWidth);
  const Compressed<double> X = compressed(ratios, columns, starts, words);
  require_shape(weights, "weights", X.rows, count), require_shape(old_means, "old_means", count, words);
  require_shape(updated, "updated", count, words), require_shape(means, "means", count, words);
  Team team(threads);
  Scratch<double> scratch(team, width + 1);
  team.for_each(count, [&](Index k, int slot) {
    double* const sums = scratch[slot];
    std::fill_n(sums, width, 0);
    for (Index d = 0; d < X.rows; ++d) {
      if (d % 65536 == 65535) team.checkpoint();
      X.scatter(d, [=, weight = weights.data()[d * count + k]](Index word, double ratio) {
        sums[word] += weight * ratio;
      });
    }
    const double *const before = old.data() + k * words, *const mean = old_means.data() + k * words;
    for (Index j = 0; j < words; ++j)
      sums[j] = (keep ? keep * before[j] : 0) + offset + gain * sums[j] * mean[j];
    std::copy_n(sums, words, updated.data() + k * words);
    geometric_means(sums, width, sums);
    std::copy_n(sums, words, means.data() + k * words);
  });
}

// The sum over entries of count * log(sum over topics of exp(document's log + word's log)).
double word_bound(In<double> counts, In<int32_t> columns, In<int32_t> starts, In<double, 2> document_logs,
                  Strided<double> word_log_array, int threads) {
  constexpr Index kRows = 64;
  const Matrix<double> word_logs = matrix(word_log_array);
  const Compressed<double> X = compressed(counts, columns, starts, word_logs.rows);
  const Index count = word_logs.cols, width = round_up(count, kWidth);
  require(count >= 1, "there must be topics");
  require_shape(document_logs, "document_logs", X.rows, count);
  Team team(threads);
  Scratch<double> scratch(team, width);
  std::vector<double> parts(ceil_div(X.rows, kRows));
  team.for_ranges(X.rows, kRows, [&](Index begin, Index end, int slot) {
    double *const logs = scratch[slot], total = 0;
    std::fill_n(logs, width, -kInfinity<double>);
    for (Index d = begin; d < end; ++d)
      for (Index e = X.starts[d]; e < X.starts[d + 1]; ++e) {
        double largest = -kInfinity<double>;
        for (Index k = 0; k < count; ++k)
          largest = max(largest, logs[k] = document_logs.data()[d * count + k] + word_logs(X.indices[e], k));
        V sum{};
        for (Index k = 0; k < width; k += kWidth) sum += exp_lanes(load(logs + k) - largest);
        total += X.values[e] * (largest + std::log(sum_lanes(sum)));
      }
    parts[begin / kRows] = total;
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

const Binding binding([](nb::module_& module) {
  define(module, "document_topics", document_topics);
  define(module, "update_topics", update_topics);
  define(module, "word_bound", word_bound);
});

}  // namespace
}  // namespace uxl
