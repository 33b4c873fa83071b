// Platt's sigmoids by Newton's method (Lin, Lin and Weng, 2007), and the coupling of the pairs (Wu, Lin and
// Weng, 2004, algorithm 2) on a packed triangle. Both stop where libsvm does, short of their fixed points.
#include "svm/platt.hpp"

#include <span>

#include "runtime/elementary.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// The cross-entropy of a sigmoid against smoothed labels, and its derivatives by slope and offset.
struct CrossEntropy {
  double value = 0, by_slope = 0, by_offset = 0;
  double hessian[3] = {1e-12, 0, 1e-12};  // a ridge keeps it definite

  void add(std::span<const double> values, double target, double slope, double offset) {
    for (const double x : values) {
      const double z = x * slope + offset, odds = std::exp(-std::abs(z)), larger = 1 / (1 + odds);
      const double residual = target - (z >= 0 ? odds * larger : larger), curvature = odds * larger * larger;
      value += (target - (z < 0)) * z + std::log(1 + odds);
      by_slope += x * residual, by_offset += residual;
      hessian[0] += x * x * curvature, hessian[1] += x * curvature, hessian[2] += curvature;
    }
  }
};

// With a value that is not finite no step succeeds, which leaves the classes' prior odds.
void fit_sigmoid(std::span<const double> first, std::span<const double> second, double& slope,
                 double& offset) {
  const auto at = [&](double a, double b) {
    CrossEntropy loss;
    loss.add(first, (first.size() + 1.0) / (first.size() + 2.0), a, b);
    loss.add(second, 1 / (second.size() + 2.0), a, b);
    return loss;
  };
  slope = 0, offset = std::log((second.size() + 1.0) / (first.size() + 1.0));
  CrossEntropy here = at(slope, offset);
  for (int step = 0; step < 100 && max(std::abs(here.by_slope), std::abs(here.by_offset)) >= 1e-5; ++step) {
    const auto [aa, ab, bb] = here.hessian;
    const double determinant = aa * bb - ab * ab;
    const double turn = (ab * here.by_offset - bb * here.by_slope) / determinant;
    const double shift = (ab * here.by_slope - aa * here.by_offset) / determinant;
    const double descent = here.by_slope * turn + here.by_offset * shift;
    for (double length = 1;; length /= 2) {
      if (length < 1e-10) return;
      const CrossEntropy there = at(slope + length * turn, offset + length * shift);
      if (there.value < here.value + 1e-4 * length * descent) {
        slope += length * turn, offset += length * shift, here = there;
        break;
      }
    }
  }
}

void fit_sigmoids(In<double, 2> values, In<int64_t> starts, Out<double> slopes, Out<double> offsets,
                  int threads) {
  const Classes classes(starts, values.shape(1));
  require_shape(values, "values", classes.count - 1);
  require_shape(slopes, "slopes", classes.pairs());
  require_shape(offsets, "offsets", classes.pairs());
  const auto side = [&](Index own, Index other) {
    return std::span(values.data() + classes.against(own, other), classes.size(own));
  };
  Team team(threads);
  team.for_each(classes.count - 1, [&](Index i, int) {
    for (Index j = i + 1; j < classes.count; ++j) {
      team.checkpoint();
      fit_sigmoid(side(i, j), side(j, i), slopes(classes.pair(i, j)), offsets(classes.pair(i, j)));
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "fit_sigmoids", fit_sigmoids); });

void apply_sigmoids(double* values, const double* slopes, const double* offsets, Index count) {
  constexpr double kLeast = 1e-7;
  const auto sigmoid = [](Vec<double> z) {
    return min(max(1 / (1 + exp_lanes(z)), splat(kLeast)), splat(1 - kLeast));
  };
  Index p = 0;
  for (; p + kLanes<double> <= count; p += kLanes<double>)
    store(values + p, sigmoid(load(values + p) * load(slopes + p) + load(offsets + p)));
  Vec<double> rest{};
  for (Index k = p; k < count; ++k) rest[k - p] = values[k] * slopes[k] + offsets[k];
  rest = sigmoid(rest);
  for (Index k = p; k < count; ++k) values[k] = rest[k - p];
}

// Adds `factor` times a row of the triangle to `sums`, and returns the row's product with `shares`.
UXL_INLINE double add_and_multiply(const double* row, Index count, double factor, double* sums,
                                   const double* shares) {
  Vec<double> lanes{};
  Index j = 0;
  for (; j + kLanes<double> <= count; j += kLanes<double>) {
    store(sums + j, load(sums + j) + factor * load(row + j));
    lanes += load(row + j) * load(shares + j);
  }
  double total = j ? sum_lanes(lanes) : 0;
  for (; j < count; ++j) sums[j] += factor * row[j], total += row[j] * shares[j];
  return total;
}

}  // namespace

// Minimises p'Qp over shares p that add up to one, a share at a time. They are scaled back to that sum
// after each sweep, not after each share, so that a sweep reads only the triangle's rows.
void couple(double* values, const double* slopes, const double* offsets, Index classes, double* scratch,
            double* shares) {
  double *diagonal = scratch, *image = scratch + classes;
  const auto for_each_row = [&](auto visit) {
    double* row = values;
    for (Index i = 0; i < classes; row += classes - ++i) visit(i, row, classes - 1 - i);
  };
  apply_sigmoids(values, slopes, offsets, classes * (classes - 1) / 2);
  std::fill_n(diagonal, classes, 0.0);
  std::fill_n(shares, classes, 1.0 / classes);
  for_each_row([&](Index i, double* row, Index count) {
    double losses = 0;
    for (Index j = 0; j < count; ++j) {
      const double win = row[j], loss = 1 - win;
      diagonal[i + 1 + j] += win * win, losses += loss * loss, row[j] = -win * loss;
    }
    diagonal[i] += losses;
  });
  for (Index sweep = 0; sweep < std::max<Index>(100, classes); ++sweep) {
    double form = 0, worst = 0, total = 1;
    std::fill_n(image, classes, 0.0);
    for_each_row([&](Index i, const double* row, Index count) {
      image[i] +=
          diagonal[i] * shares[i] + add_and_multiply(row, count, shares[i], image + i + 1, shares + i + 1);
      form += shares[i] * image[i];
    });
    for (Index i = 0; i < classes; ++i) worst = max(worst, std::abs(image[i] - form));
    if (worst < 0.005 / classes) return;
    for_each_row([&](Index i, const double* row, Index count) {
      const double change = (form / total - image[i]) / diagonal[i];
      form += change * (change * diagonal[i] + 2 * image[i]);
      shares[i] += change, total += change;
      add_and_multiply(row, count, change, image + i + 1, shares + i + 1);
    });
    for (Index i = 0; i < classes; ++i) shares[i] /= total;
  }
}

}  // namespace uxl
