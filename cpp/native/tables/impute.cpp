// Fills each NaN of a row with the mean of the nearest donors that have that column. The donors lie in
// panels, one to a vector lane. A group of rows reads each panel once, and keeps one line of distances each.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr int kWidth = kLanes<double>, kGroup = 4;
constexpr double kNever = kInfinity<double>;
using V = Vec<double>;

struct Rules {
  Index k;
  bool by_distance;
  double rounding;       // of another method's squared distance, for each unit of the two rows' squared norms
  double weight_margin;  // a weight is sure if its squared distance is this many times that rounding
};

class Donors {
 public:
  explicit Donors(const Matrix<double>& Y)
      : columns(Y.cols),
        panels(ceil_div(Y.rows, kWidth)),
        values_(panels * columns * kWidth, NAN),
        by_column_(panels * columns * kWidth, NAN),
        norms_(panels * kWidth, 0) {
    for (Index i = 0; i < Y.rows; ++i)
      for (Index j = 0; j < columns; ++j) {
        const double value = Y(i, j);
        values_[(i / kWidth * columns + j) * kWidth + i % kWidth] = by_column_[j * panels * kWidth + i] =
            value;
        if (value == value) norms_[i] += value * value;
      }
  }

  // The mean square of the differences in the columns that both have, and a bound on its rounding.
  void measure(const double* rows, double rounding, double* squares, double* errors) const {
    double norms[kGroup] = {};
    for (Index at = 0; at < kGroup * columns; ++at)
      if (rows[at] == rows[at]) norms[at % kGroup] += rows[at] * rows[at];
    for (Index panel = 0; panel < panels; ++panel) {
      V sums[kGroup] = {}, counts[kGroup] = {};
      for (Index j = 0; j < columns; ++j) {
        const V theirs = load(&values_[(panel * columns + j) * kWidth]);
        UXL_UNROLL for (int i = 0; i < kGroup; ++i) {
          const V gap = theirs - rows[j * kGroup + i];
          sums[i] = gap == gap ? sums[i] + gap * gap : sums[i];
          counts[i] = gap == gap ? counts[i] + 1 : counts[i];
        }
      }
      UXL_UNROLL for (int i = 0; i < kGroup; ++i) {
        const Index at = (i * panels + panel) * kWidth;
        const V share = 1 / max(counts[i], splat(1.0));
        store(squares + at, counts[i] > 0 ? sums[i] * share : splat(kNever));
        store(errors + at, (load(&norms_[panel * kWidth]) + norms[i]) * share * rounding);
      }
    }
  }

  const double* column(Index j) const { return &by_column_[j * panels * kWidth]; }

  const Index columns, panels;

 private:
  Buffer<double> values_, by_column_, norms_;
};

// NaN if rounding could choose donors with other values, or weigh them otherwise.
double mean_of_nearest(const double* values, const double* squares, const double* errors, Index panels,
                       const Rules& rules, std::vector<std::pair<double, Index>>& heap) {
  const auto for_each_within = [&](const double& limit, auto least_of, auto visit) {
    for (Index at = 0; at < panels * kWidth; at += kWidth)
      for_each_bit(lanes_at_least(splat(limit), least_of(at)), [&](int lane) {
        if (values[at + lane] == values[at + lane]) visit(at + lane);
      });
  };
  const auto square = [&](Index at) { return load(squares + at); };
  heap.assign(rules.k, {kNever, -1});
  double limit = std::numeric_limits<double>::max();
  for_each_within(limit, square, [&](Index donor) {
    if (!(squares[donor] < heap.front().first)) return;
    std::pop_heap(heap.begin(), heap.end());
    heap.back() = {squares[donor], donor};
    std::push_heap(heap.begin(), heap.end());
    limit = std::min(limit, std::nextafter(heap.front().first, 0));
  });
  if (heap.front().second < 0) return NAN;

  std::sort_heap(heap.begin(), heap.end());
  const auto last = heap.back();
  double reach = 0, rival = kNever;
  for (const auto& [own, donor] : heap) reach = std::max(reach, own + errors[donor]);
  bool is_sure = true;
  const auto least = [&](Index at) { return load(squares + at) - load(errors + at); };
  for_each_within(reach, least, [&](Index donor) {
    if (std::pair(squares[donor], donor) <= last) return;
    rival = std::min(rival, squares[donor] - errors[donor]);
    is_sure &= values[donor] == values[last.second];
  });
  double sum = 0, total = 0;
  bool are_equal = true, are_weighed = true;
  for (const auto& [own, donor] : heap) {
    is_sure &= own + errors[donor] < rival || values[donor] == values[last.second];
    are_equal &= values[donor] == values[last.second];
    are_weighed &= !rules.by_distance || own > rules.weight_margin * errors[donor];
    const double weight = rules.by_distance ? 1 / std::sqrt(own) : 1;
    sum += weight * values[donor], total += weight;
  }
  return !is_sure ? NAN : are_weighed ? sum / total : are_equal ? values[last.second] : NAN;
}

// Fills X in place. A cell stays NaN where its mean is in doubt, or there are not k donors for it.
void impute_nearest(Out<double, 2> X, Strided<double> donor_array, Index k, bool by_distance, double rounding,
                    double weight_margin, int threads) {
  const Matrix<double> Y = matrix(donor_array);
  const Index rows = X.shape(0), columns = Y.cols;
  require_shape(X, "X", rows, columns);
  require(0 < k && k <= Y.rows, "k is out of range");
  require(rounding >= 0 && weight_margin >= 0, "the margins must not be negative");
  double* const cells = X.data();
  Team team(threads);
  const Donors donors(Y);
  const Index line = donors.panels * kWidth;
  Scratch<double> scratch(team, kGroup * (2 * line + columns));
  team.for_ranges(rows, grain_for(line * columns / 8, kGroup), [&](Index begin, Index end, int slot) {
    double *const squares = scratch[slot], *const errors = squares + kGroup * line;
    double* const group = errors + kGroup * line;
    std::vector<std::pair<double, Index>> heap;
    for (Index first = begin; first < end; first += kGroup) {
      for (Index at = 0; at < kGroup * columns; ++at)
        group[at] = cells[std::min(first + at % kGroup, end - 1) * columns + at / kGroup];
      donors.measure(group, rounding, squares, errors);
      for (Index i = 0; i < std::min<Index>(kGroup, end - first); ++i)
        for (Index j = 0; j < columns; ++j) {
          double& cell = cells[(first + i) * columns + j];
          if (cell == cell) continue;
          cell = mean_of_nearest(donors.column(j), squares + i * line, errors + i * line, donors.panels,
                                 {k, by_distance, rounding, weight_margin}, heap);
          team.checkpoint();
        }
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "impute_nearest", impute_nearest); });

}  // namespace
}  // namespace uxl
