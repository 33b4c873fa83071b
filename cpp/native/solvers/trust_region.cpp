// The trust region Newton method of Lin, Weng and Keerthi (2008), for smooth L2-penalised losses. The value
// with its gradient, and a Hessian product, each read X once. The parts of the rows that add up apart depend
// on the data alone, so the result does not depend on the threads.
#include <ranges>
#include <span>

#include "runtime/elementary.hpp"
#include "solvers/margins.hpp"

namespace uxl::solvers {
namespace {

using Vector = std::vector<double>;
constexpr Index kBlockRows = 32;

double inner(const Vector& a, const Vector& b) { return dot(whole(a.data(), a.size()), b.data()); }
void add_to(Vector& sum, double factor, const Vector& term) {
  add_row(whole(term.data(), term.size()), factor, sum.data());
}

// In any order, unlike `dot`.
UXL_INLINE double quick_dot(const Row<double> row, const double* w) {
  if (!row.columns) return dot(row, w);
  double lanes[4] = {};
  Index k = 0;
  for (; k + 4 <= row.size; k += 4)
    UXL_UNROLL for (int v = 0; v < 4; ++v) lanes[v] += row.values[k + v] * w[row.columns[k + v]];
  for (; k < row.size; ++k) lanes[0] += row.values[k] * w[row.columns[k]];
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

// The rows that take part. Sparse ones are copied in order of their length, so that the ends of the loops
// are foreseen, and memory is read in order.
struct Packed {
  Packed(Team& team, const Rows<double>& given, const In<int32_t>& chosen)
      : X(given), order(chosen.data(), chosen.data() + chosen.size()) {
    if (!X.starts) {
      std::sort(order.begin(), order.end());
      return;
    }
    constexpr Index kLongest = 1023;
    std::vector<Index> places(kLongest + 1);
    const auto length = [&](int32_t row) { return std::min(given[row].size, kLongest); };
    for (int32_t row : order) ++places[length(row)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), Index(0));
    for (int32_t row : std::span(chosen.data(), chosen.size())) order[places[length(row)]++] = row;
    for (int32_t row : order) {
      require(starts.back() + given[row].size <= given.entries, "a row is listed twice");
      starts.push_back(starts.back() + given[row].size);
    }
    values.reserve(starts.back() + 1), columns.reserve(starts.back() + 1);
    team.for_ranges(order.size(), 1024, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        const Row<double> row = given[order[i]];
        given[order[std::min(i + 4, end - 1)]].prefetch();
        std::copy_n(row.values, row.size, &values[starts[i]]),
            std::copy_n(row.columns, row.size, &columns[starts[i]]);
      }
    });
    X.values = values.data(), X.columns = columns.data(), X.starts = starts.data();
  }

  // Where the row `order[i]` is in X.
  int32_t place(Index i) const { return X.starts ? i : order[i]; }

  // Where a part of the rows begins. The parts have about as much work.
  Index edge(Index part, Index parts) const {
    const auto work = [&](Index i) { return X.starts ? starts[i] + 8 * i : i; };
    const auto rows = std::views::iota(int32_t(0), int32_t(order.size()));
    return std::ranges::partition_point(
               rows, [&](Index i) { return work(i) * parts < work(order.size()) * part; }) -
           rows.begin();
  }

  Rows<double> X;
  std::vector<int32_t> order, starts{0};
  Buffer<double> values;
  Buffer<int32_t> columns;
};

// The rows that have a second derivative at some point, by part.
struct Curved {
  int32_t row;
  double curvature;
};
using Curvatures = std::vector<std::vector<Curved>>;

class Objective {
 public:
  Objective(Team& team, const Packed& rows, double bias, const Margins& margins, Index problem, Index parts)
      : team_(team),
        X_(rows.X),
        rows_(rows),
        bias_(bias),
        margins_(margins),
        problem_(problem),
        sums_(parts, Vector(rows.X.cols + 1)) {}

  // Vectors have a last entry for the bias, which stays zero if there is none.
  double evaluate(const Vector& w, Vector& gradient, Curvatures& curvatures) {
    const Index parts = sums_.size();
    Vector losses(parts);
    curvatures.resize(parts);
    accumulate(w, gradient, [&](Index part, double* sums) {
      std::vector<Curved> curved = std::move(curvatures[part]);
      curved.clear();
      Vec<double> loss{};
      for (Index first = rows_.edge(part, parts), end = rows_.edge(part + 1, parts); first < end;
           first += kBlockRows) {
        if (first / kBlockRows % 64 == 63) team_.checkpoint();
        const Index rows = std::min(kBlockRows, end - first);
        int32_t own[kBlockRows];
        double z[kBlockRows] = {}, y[kBlockRows] = {}, c[kBlockRows] = {};
        for (Index r = 0; r < rows; ++r) {
          const Index row = rows_.order[first + r];
          own[r] = rows_.place(first + r);
          z[r] = quick_dot(X_[own[r]], w.data()) + w.back() * bias_;
          y[r] = margins_.target(problem_, row), c[r] = margins_.cost(problem_, row);
        }
        for (Index r = 0; r < rows; r += kLanes<double>) loss += differentiate(z + r, load(y + r), c + r);
        for (Index r = 0; r < rows; ++r) {
          if (z[r] != 0) add_row(X_[own[r]], z[r], sums), sums[X_.cols] += z[r] * bias_;
          if (c[r] != 0) curved.push_back({own[r], c[r]});
        }
      }
      losses[part] = sum_lanes(loss), curvatures[part] = std::move(curved);
    });
    return std::accumulate(losses.begin(), losses.end(), inner(w, w) / 2);
  }

  void multiply(const Curvatures& curvatures, const Vector& direction, Vector& product) {
    accumulate(direction, product, [&](Index part, double* sums) {
      constexpr Index kTogether = 4;  // rows whose products do not wait for each other's sums
      const Rows<double> X = X_;
      const Curved* const curved = curvatures[part].data();
      const double *const d = direction.data(), offset = direction.back() * bias_;
      const bool has_gaps = margins_.loss != kLogistic;
      double total = 0;
      for (Index i = 0, count = curvatures[part].size(); i < count; i += kTogether) {
        if (i % 2048 == 2044) team_.checkpoint();
        const Index rows = std::min(kTogether, count - i);
        double factors[kTogether];
        for (Index r = 0; r < rows; ++r) {
          if (has_gaps) X[curved[std::min(i + r + 2 * kTogether, count - 1)].row].prefetch();
          total += factors[r] = curved[i + r].curvature * (quick_dot(X[curved[i + r].row], d) + offset);
        }
        for (Index r = 0; r < rows; ++r) add_row(X[curved[i + r].row], factors[r], sums);
      }
      sums[X.cols] += total * bias_;
    });
  }

 private:
  // out = start + the sums that each part makes.
  template <class Part>
  void accumulate(const Vector& start, Vector& out, Part add_part) {
    team_.for_each(sums_.size(), [&](Index part, int) {
      Vector& sums = part ? sums_[part] : out;
      part ? std::fill(sums.begin(), sums.end(), 0) : void(sums = start);
      add_part(part, sums.data());
    });
    for (size_t part = 1; part < sums_.size(); ++part) add_to(out, 1, sums_[part]);
  }

  // Replaces scores by first derivatives, and costs by second derivatives. Returns the losses.
  Vec<double> differentiate(double* scores, Vec<double> y, double* costs) const {
    const Vec<double> z = load(scores), cost = load(costs), zero{};
    if (margins_.loss == kLogistic) {
      const Vec<double> against = -y * z, odds = exp_lanes(max(-abs_lanes(against), zero - 600)),
                        share = 1 / (1 + odds);
      store(scores, -y * cost * (against > 0 ? share : odds * share)),
          store(costs, cost * odds * share * share);
      return cost * (max(against, zero) + log_lanes(1 + odds));
    }
    const Vec<double> error = z - y, epsilon = splat(margins_.epsilon);
    const Vec<double> excess =
        margins_.is_regression() ? error - min(max(error, -epsilon), epsilon) : (y * z >= 1 ? zero : error);
    store(scores, 2 * cost * excess), store(costs, excess != 0 ? 2 * cost : zero);
    return cost * excess * excess;
  }

  Team& team_;
  const Rows<double>& X_;
  const Packed& rows_;
  const double bias_;
  const Margins& margins_;
  const Index problem_;
  std::vector<Vector> sums_;
};

// Steihaug's conjugate gradients: a step inside the radius, and its residual. Returns the number of
// products, or -1 if it breaks down.
Index newton_step(const Log& log, Objective& objective, const Curvatures& curvatures, const Vector& gradient,
                  double radius, Vector& step, Vector& residual, Vector& direction, Vector& product) {
  const Index size = gradient.size();
  for (Index j = 0; j < size; ++j) step[j] = 0, direction[j] = residual[j] = -gradient[j];
  double squares = inner(residual, residual), step_squares = 0;
  const double enough = 0.1 * std::sqrt(squares);
  Index turns = 0;
  while (!(std::sqrt(squares) <= enough)) {
    objective.multiply(curvatures, direction, product);
    const Row<double> d = whole(direction.data(), size);
    const auto [bend, along] = sum_entries(
        d, [p = product.data(), s = step.data()](auto at, auto x) { return Two{x * at(p), x * at(s)}; });
    const double extent = squared_norm(d), room = std::max(radius * radius - step_squares, 0.0);
    double length = squares / bend;
    if (!(length > 0 && length < kInfinity<double>) || turns++ > 1000 + 100 * size) return -1;
    const bool leaves = length * (2 * along + length * extent) > room;
    if (leaves) {
      log("cg reaches trust region boundary\n");
      const double root = std::sqrt(along * along + extent * room);
      length = along >= 0 ? room / (along + root) : (root - along) / extent;
    }
    const auto [new_step, new_squares] =
        sum_entries(d, [=, p = product.data(), s = step.data(), r = residual.data()](auto at, auto x) {
          const auto moved = at.set(s, at(s) + length * x), left = at.set(r, at(r) - length * at(p));
          return Two{moved * moved, left * left};
        });
    if (leaves) break;
    const double memory = new_squares / squares;
    for (Index j = 0; j < size; ++j) direction[j] = memory * direction[j] + residual[j];
    squares = new_squares, step_squares = new_step;
  }
  return turns;
}

// Returns the steps that were accepted, or -1 if the numbers are out of range.
Index minimise(Team& team, const Log& log, Objective& objective, double tolerance, Index most_steps,
               Vector& w) {
  const size_t size = w.size();
  Vector gradient(size), step(size), residual(size), trial(size), trial_gradient(size);
  Curvatures curvatures, trial_curvatures;
  double value = objective.evaluate(w, gradient, curvatures);
  const double first_norm = std::sqrt(inner(gradient, gradient));
  if (!std::isfinite(value + first_norm)) return -1;
  double radius = first_norm;
  Index steps = 0;
  for (int refusals = 0; steps < most_steps && !(first_norm <= tolerance * first_norm);) {
    const Index turns =
        newton_step(log, objective, curvatures, gradient, radius, step, residual, trial, trial_gradient);
    if (turns < 0) return -1;
    trial = w, add_to(trial, 1, step);
    const double slope = inner(gradient, step), expected = (inner(step, residual) - slope) / 2;
    const double gain = value - objective.evaluate(trial, trial_gradient, trial_curvatures);
    if (!std::isfinite(gain + expected) || ++refusals > 2000) return -1;
    const double length = std::sqrt(inner(step, step)), bend = -gain - slope;
    // Where a parabola along the step is least.
    const double best = length * (bend <= 0 ? 4 : std::max(0.25, -0.5 * slope / bend));
    if (steps == 0) radius = std::min(radius, length);
    const double low = gain < 1e-4 * expected ? 0 : gain < 0.75 * expected ? radius / 4 : radius;
    radius = std::clamp(
        best, low, gain < 0.25 * expected || gain < 1e-4 * expected ? std::max(low, radius / 2) : radius * 4);
    if (log)
      log("iter %2ld act %5.3e pre %5.3e delta %5.3e f %5.3e |g| %5.3e CG %3ld\n", long(steps + 1), gain,
          expected, radius, value, std::sqrt(inner(gradient, gradient)), long(turns));
    if (gain > 1e-4 * expected) {
      team.advance("iterations", 0);
      ++steps, refusals = 0, value -= gain;
      w.swap(trial), gradient.swap(trial_gradient), curvatures.swap(trial_curvatures);
      if (std::sqrt(inner(gradient, gradient)) <= tolerance * first_norm) break;
    }
    if ((gain == 0 && expected <= 0) ||
        std::max(std::abs(gain), std::abs(expected)) <= 1e-12 * std::abs(value)) {
      log("WARNING: actred and prered %s\n", gain == 0 && expected <= 0 ? "<= 0" : "too small");
      break;
    }
  }
  return steps;
}

// The arguments are as for `dual_descent`.
bool trust_region(In<double> values, In<int32_t> columns, In<int32_t> starts, Index cols,
                  In<int32_t> order_array, double bias, In<double> targets, In<double> weights,
                  In<double, 2> costs, int loss, double epsilon, double tolerance, Index most_steps,
                  Out<double, 2> coefficients, Out<int32_t> steps, int threads) {
  const Rows<double> X(values, columns, starts, cols);
  require_order(order_array, X.rows);
  const Margins margins(X.rows, cols + (bias != 0), targets, weights, costs, loss, epsilon, tolerance,
                        most_steps, coefficients, steps);
  require(loss != kHinge && loss != kInsensitive, "the loss must be smooth");
  Team team(threads);
  const Packed rows(team, X, order_array);
  const std::vector<int32_t>& order = rows.order;
  const Index work = X.entries + 8 * X.rows;
  const Index affordable = std::bit_floor(
      size_t(std::clamp<Index>(work / (12 * cols + 30'000), 1 + (work > 2 * cols + 60'000), 32)));
  const bool side_by_side = margins.problems > affordable;
  const auto solve = [&](Index p, int) {
    Objective objective(team, rows, bias, margins, p, side_by_side ? 1 : affordable);
    const Index positives =
        std::ranges::count_if(order, [&](Index row) { return margins.target(p, row) > 0; });
    Vector w(cols + 1);
    margins.steps[p] = minimise(team, Log(team, p), objective,
                                margins.primal_tolerance(positives, order.size()), most_steps, w);
    std::copy_n(w.data(), margins.size, margins.solution(p));
  };
  if (side_by_side) team.for_each(margins.problems, solve);
  for (Index p = 0; !side_by_side && p < margins.problems; ++p) solve(p, 0);
  return margins.is_finite() && *std::min_element(margins.steps, margins.steps + margins.problems) >= 0;
}

const Binding binding([](nb::module_& module) { define(module, "trust_region", trust_region); });

}  // namespace
}  // namespace uxl::solvers
