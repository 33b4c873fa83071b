// SAG (Schmidt et al., 2017) and SAGA (Defazio et al., 2014) for the logistic losses, on scikit-learn's
// draws. The coefficients are a vector times a scale. Vectors run across a dense row, or a sparse row's
// classes.
#include <ctime>

#include "runtime/elementary.hpp"
#include "runtime/random.hpp"
#include "runtime/team.hpp"
#include "solvers/lagged_steps.hpp"
#include "solvers/rows.hpp"

namespace uxl::solvers {
namespace {

template <class P, class T>
UXL_INLINE P get(const T* from) {
  P pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

template <class P, class T>
UXL_INLINE void put(T* to, P pack) {
  std::memcpy(to, &pack, sizeof pack);
}

// Coefficients and summed gradients by [class][column]. All columns lag by the same one step.
template <class T>
class DenseModel {
 public:
  DenseModel(Index cols, Index classes, const LaggedSteps<T>& steps)
      : cols_(cols), classes_(classes), steps_(steps), w_(cols * classes), sums_(cols * classes) {}

  T& coefficient(Index column, Index k) { return w_[k * cols_ + column]; }
  T& sum(Index column, Index k) { return sums_[k * cols_ + column]; }

  UXL_INLINE void score(Row<T> row, Index now, T* scores) {
    const T rate = steps_.rates[now] - steps_.rates[last_],
            threshold = steps_.thresholds[now] - steps_.thresholds[last_];
    last_ = now;
    for (Index k = 0; k < classes_; ++k) {
      T *const w = &w_[k * cols_], *const sums = &sums_[k * cols_];
      const auto term = [&]<class P>(Index j, P zero) {
        const P moved = soft_threshold(get<P>(w + j) - rate * get<P>(sums + j), zero + threshold);
        return put(w + j, moved), moved * get<P>(row.values + j);
      };
      Vec<T> even{}, odd{};
      Index j = 0;
      for (; j + 2 * kLanes<T> <= cols_; j += 2 * kLanes<T>)
        even += term(j, Vec<T>{}), odd += term(j + kLanes<T>, Vec<T>{});
      if (j + kLanes<T> <= cols_) even += term(j, Vec<T>{}), j += kLanes<T>;
      T rest = 0;
      for (; j < cols_; ++j) rest += term(j, T{});
      scores[k] = sum_lanes(even + odd) + rest;
    }
  }

  UXL_INLINE void update(Row<T> row, Row<T>, const T* changes, T rate) {
    for (Index k = 0; k < classes_; ++k) {
      T *const w = &w_[k * cols_], *const sums = &sums_[k * cols_], change = changes[k];
      const auto move = [&]<class P>(Index j, P) {
        const P correction = get<P>(row.values + j) * change;
        put(w + j, get<P>(w + j) - rate * correction), put(sums + j, get<P>(sums + j) + correction);
      };
      Index j = 0;
      for (; j + kLanes<T> <= cols_; j += kLanes<T>) move(j, Vec<T>{});
      for (; j < cols_; ++j) move(j, T{});
    }
  }

  // Takes the steps that are owed, and then the scale, into the coefficients. The totals then start afresh.
  void settle(Index now, T scale, Index next) {
    const T rate = steps_.rates[now] - steps_.rates[last_],
            threshold = steps_.thresholds[now] - steps_.thresholds[last_];
    for (size_t j = 0; j < w_.size(); ++j) w_[j] = soft_threshold(w_[j] - rate * sums_[j], threshold) * scale;
    last_ = next;
  }

 private:
  const Index cols_, classes_;
  const LaggedSteps<T>& steps_;
  std::vector<T> w_, sums_;
  Index last_ = 0;
};

// For each column, its coefficients and then its summed gradients, each in whole packs.
template <class T, int kSize>
class SparseModel {
  using P = std::conditional_t<kSize == 1, T, typename VectorOf<T, kSize>::type>;

 public:
  SparseModel(Index cols, Index classes, const LaggedSteps<T>& steps, bool truncates)
      : cols_(cols),
        width_(round_up(classes, kSize)),
        truncates_(truncates),
        steps_(steps),
        records_(cols * stride(), 0),
        paid_(kSize == 1 ? 0 : cols),
        last_(cols) {}

  T& coefficient(Index column, Index k) { return record(column)[k]; }
  T& sum(Index column, Index k) { return record(column)[width() + k]; }

  // Without an L1 penalty, the steps that are owed are only counted here, and `update` takes them.
  UXL_INLINE void score(Row<T> row, Index now, T* scores) {
    for (Index e = 0; truncates_ && e < row.size; ++e) catch_up(row.columns[e], now);
    due_ = steps_.rates[now];
    for_each_run([&]<int kPacks>(Index k) {
      P totals[kPacks] = {};
      for (Index e = 0; e < row.size; ++e) {
        const T *const own = record(row.columns[e]) + k, owed = due_ - paid(row.columns[e]);
        UXL_UNROLL for (int p = 0; p < kPacks; ++p) totals[p] +=
            (get<P>(own + p * kSize) - owed * get<P>(own + width() + p * kSize)) * row.values[e];
      }
      UXL_UNROLL for (int p = 0; p < kPacks; ++p) put(scores + k + p * kSize, totals[p]);
    });
  }

  // Meanwhile it fetches the records of the next row.
  UXL_INLINE void update(Row<T> row, Row<T> next, const T* changes, T rate) {
    const T due = due_;
    const Index width = this->width();
    for (Index e = 0; e < row.size; ++e) {
      const T owed = due - std::exchange(paid(row.columns[e]), due), x = row.values[e];
      T* const own = record(row.columns[e]);
      const T* const ahead = record(e < next.size ? next.columns[e] : 0);
      for (Index k = 0; k < width; k += kSize) {
        __builtin_prefetch(ahead + 2 * k);
        const P correction = get<P>(changes + k) * x, sums = get<P>(own + width + k);
        put(own + k, get<P>(own + k) - owed * sums - rate * correction);
        put(own + width + k, sums + correction);
      }
    }
  }

  void settle(Index now, T scale, Index next) {
    for (Index column = 0; column < cols_; ++column) {
      catch_up(column, now), last_[column] = next, paid(column) = 0;
      for (Index k = 0; k < width(); k += kSize) put(record(column) + k, get<P>(record(column) + k) * scale);
    }
  }

 private:
  UXL_INLINE Index width() const { return kSize == 1 ? 1 : width_; }
  UXL_INLINE Index stride() const { return kSize == 1 ? 3 : 2 * width_; }
  UXL_INLINE T* record(Index column) const { return &records_[column * stride()]; }
  // The total of the rates when the column last caught up.
  UXL_INLINE T& paid(Index column) { return kSize == 1 ? record(column)[2] : paid_[column]; }

  // Calls visit<packs>(first class) for runs that cover the classes.
  template <int kPacks = kSize == 1 ? 1 : 5, class Visit>
  UXL_INLINE void for_each_run(Visit visit, Index from = 0) const {
    for (; from + kPacks * kSize <= width(); from += kPacks * kSize) visit.template operator()<kPacks>(from);
    if constexpr (kPacks > 1) for_each_run<kPacks - 1>(visit, from);
  }

  UXL_INLINE void catch_up(Index column, Index now) {
    const Index last = std::exchange(last_[column], now);
    const T rate = steps_.rates[now] - std::exchange(paid(column), steps_.rates[now]);
    const T threshold = truncates_ ? steps_.thresholds[now] - steps_.thresholds[last] : 0;
    T* const own = record(column);
    for (Index k = 0; k < width(); k += kSize) {
      T before[kSize];
      put(before, get<P>(own + k));
      put(own + k, soft_threshold(get<P>(own + k) - rate * get<P>(own + width() + k), P{} + threshold));
      for (int lane = 0; truncates_ && lane < kSize; ++lane)
        if (const T sum = own[width() + k + lane]; std::abs(sum * rate) >= threshold && now > last + 1)
          own[k + lane] = steps_.take(before[lane], sum, last, now);
    }
  }

  const Index cols_, width_;
  const bool truncates_;
  const LaggedSteps<T>& steps_;
  Buffer<T> records_;
  std::vector<T> paid_;
  std::vector<int32_t> last_;
  T due_ = 0;
};

// Replaces a row's scores, padded to whole vectors, by the derivatives of its loss.
template <class T>
UXL_INLINE void differentiate(T* scores, Index classes, T label, T weight) {
  if (classes == 1) {
    const double odds = std::exp(-std::abs(double(*scores))), sign = 1 - 2 * label;
    *scores = T(sign * (sign * *scores > 0 ? 1 : odds) / (1 + odds) * weight);
    return;
  }
  const Index padded = round_up(classes, kLanes<T>);
  T largest = scores[0];
  for (Index k = 1; k < classes; ++k) largest = max(largest, scores[k]);
  Vec<T> total{}, place;
  UXL_UNROLL for (int lane = 0; lane < kLanes<T>; ++lane) place[lane] = lane;
  for (Index k = 0; k < padded; k += kLanes<T>) {
    const Vec<T> share = place + T(k) < T(classes) ? exp_lanes(load(scores + k) - largest) : Vec<T>{};
    store(scores + k, share), total += share;
  }
  const T scale = weight / sum_lanes(total);
  for (Index k = 0; k < padded; k += kLanes<T>)
    store(scores + k, load(scores + k) * scale - (place + T(k) == label ? splat(weight) : Vec<T>{}));
}

template <class T>
struct Problem {
  Rows<T> X;
  Index classes;
  const T *labels, *weights;
  double step, l2, l1, intercept_rate, tolerance;
  bool is_saga;
  Index most_epochs;
  uint32_t seed;
  T *coefficients, *sums, *intercepts, *intercept_sums, *gradients;
  int32_t* seen;
};

template <class T, class Model>
Index descend(Team& team, const Problem<T>& p, Model& model, LaggedSteps<T>& steps) {
  const Index rows = p.X.rows, classes = p.classes,
              between_checks = 1 + (Index(1) << 22) / (classes * (p.X.entries / rows + 8));
  const auto each_coefficient = [&](auto visit) {
    for (Index j = 0; j < p.X.cols; ++j)
      for (Index k = 0; k < classes; ++k) visit(j, k, j * classes + k);
  };
  each_coefficient([&](Index j, Index k, Index at) {
    model.coefficient(j, k) = p.coefficients[at], model.sum(j, k) = p.sums[at], p.coefficients[at] = 0;
  });
  const Buffer<T> buffer(round_up(classes, 16), 0);
  T* const scores = buffer.data();
  const T shrinkage = 1 - p.step * p.l2;
  Xorshift random{p.seed};
  std::vector<int32_t> draws(rows);
  Index seen = rows - std::count(p.seen, p.seen + rows, 0), epoch = 1;
  const Log log(team, 0);
  const auto seconds = [started = std::time(nullptr)] { return long(std::time(nullptr) - started); };
  for (;; ++epoch) {
    for (int32_t& row : draws) row = random() % uint32_t(rows);
    T scale = 1;
    for (Index t = 0, unchecked = 0; t < rows; ++t) {
      if (++unchecked == between_checks) team.checkpoint(), unchecked = 0;
      const Index i = draws[t], far = draws[std::min(t + 8, rows - 1)];
      __builtin_prefetch(p.gradients + far * classes),
          __builtin_prefetch(p.gradients + (far + 1) * classes - 1);
      __builtin_prefetch(p.labels + far), __builtin_prefetch(p.weights + far),
          __builtin_prefetch(p.seen + far);
      if (p.X.starts) __builtin_prefetch(p.X.starts + far);
      p.X[draws[std::min(t + 4, rows - 1)]].prefetch();
      seen += !std::exchange(p.seen[i], 1);
      model.score(p.X[i], t, scores);
      for (Index k = 0; k < classes; ++k) scores[k] = scale * scores[k] + p.intercepts[k];
      differentiate(scores, classes, p.labels[i], p.weights[i]);
      scale *= shrinkage;
      const double share = p.step / seen, own_rate = p.is_saga ? p.step - share : 0;
      for (Index k = 0; k < classes; ++k)
        scores[k] -= std::exchange(p.gradients[i * classes + k], T(scores[k]));
      model.update(p.X[i], p.X[draws[std::min(t + 1, rows - 1)]], scores, T(own_rate / scale));
      for (Index k = 0; p.intercept_rate && k < classes; ++k)
        p.intercepts[k] -=
            share * p.intercept_rate * (p.intercept_sums[k] += scores[k]) + own_rate * scores[k];
      steps.rates[t + 1] = steps.rates[t] + p.step / (scale * T(seen));
      steps.thresholds[t + 1] = steps.thresholds[t] + p.step * p.l1 / scale;
      if (scale < 1e-9)
        model.settle(t + 1, std::exchange(scale, 1), t + 1), steps.rates[t + 1] = steps.thresholds[t + 1] = 0;
    }
    model.settle(rows, scale, 0), team.checkpoint();
    Two<double> extremes{};
    each_coefficient([&](Index j, Index k, Index at) {
      const T value = model.coefficient(j, k),
              change = std::abs(value - std::exchange(p.coefficients[at], value));
      if (std::abs(value) > extremes.first || change > extremes.second) [[unlikely]]
        extremes = {std::max<double>(extremes.first, std::abs(value)),
                    std::max<double>(extremes.second, change)};
    });
    const T largest = extremes.first, change = extremes.second;
    if (!all_finite(p.coefficients, p.X.cols * classes) || !all_finite(p.intercepts, classes)) return -epoch;
    const bool has_converged = largest ? change / largest <= p.tolerance : !change;
    team.advance("epochs", p.most_epochs);
    has_converged ? log("convergence after %ld epochs took %ld seconds\n", long(epoch), seconds())
                  : log("Epoch %ld, change: %.8g\n", long(epoch), double(change / largest));
    if (epoch == p.most_epochs) log("max_iter reached after %ld seconds\n", seconds());
    if (epoch == p.most_epochs || has_converged) break;
  }
  each_coefficient([&](Index j, Index k, Index at) { p.sums[at] = model.sum(j, k); });
  return epoch;
}

// Goes on from the state in the last six arrays, which has one class if the loss is binary. Returns the
// number of epochs, with a minus sign if the last overflowed.
template <class T>
Index saga(In<T> values, In<int32_t> columns, In<int32_t> starts, Index cols, In<T> labels, In<T> weights,
           double step, double l2, double l1, double intercept_rate, double tolerance, bool is_saga,
           Index most_epochs, uint32_t seed, Out<T, 2> coefficients, Out<T, 2> sums, Out<T> intercepts,
           Out<T> intercept_sums, Out<T, 2> gradients, Out<int32_t> seen) {
  const Index classes = intercepts.size();
  const Problem<T> p{{values, columns, starts, cols},
                     classes,
                     labels.data(),
                     weights.data(),
                     step,
                     l2,
                     l1,
                     intercept_rate,
                     tolerance,
                     is_saga,
                     most_epochs,
                     seed,
                     coefficients.data(),
                     sums.data(),
                     intercepts.data(),
                     intercept_sums.data(),
                     gradients.data(),
                     seen.data()};
  const Index rows = p.X.rows;
  require_shape(labels, "labels", rows), require_shape(weights, "weights", rows),
      require_shape(seen, "seen", rows);
  require_shape(coefficients, "coefficients", cols, classes), require_shape(sums, "sums", cols, classes);
  require_shape(intercept_sums, "intercept_sums", classes),
      require_shape(gradients, "gradients", rows, classes);
  require(classes >= 1 && most_epochs >= 1 && step > 0 && l2 >= 0 && l1 >= 0 && step * l2 < 1,
          "a setting is out of range");
  Team team(1);
  LaggedSteps<T> steps{std::vector<T>(rows + 1), std::vector<T>(rows + 1)};
  const auto run = [&](auto model) { return descend(team, p, model, steps); };
  if (!p.X.starts) return run(DenseModel<T>(cols, classes, steps));
  if (classes == 1) return run(SparseModel<T, 1>(cols, classes, steps, l1 > 0));
  return run(SparseModel<T, std::min<int>(kLanes<T>, 32 / sizeof(T))>(cols, classes, steps, l1 > 0));
}

const Binding binding([](nb::module_& module) { define(module, "saga", saga<float>, saga<double>); });

}  // namespace
}  // namespace uxl::solvers
