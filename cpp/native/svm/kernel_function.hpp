// The four kernel functions, applied to vectors of products, and the inverted index for sparse products.
#pragma once

#include <vector>

#include "runtime/elementary.hpp"
#include "runtime/panel.hpp"

namespace uxl {

struct KernelFunction {
  enum Kind { kLinear, kPolynomial, kRbf, kSigmoid };
  int kind;
  double gamma, coef0;
  int degree;

  KernelFunction(int kind, double gamma, double coef0, int degree)
      : kind(kind), gamma(gamma), coef0(coef0), degree(degree) {
    require(kind >= kLinear && kind <= kSigmoid && degree >= 0, "there is no such kernel function");
  }

  // `norms` is the sum of the two points' squared norms, which only the RBF kernel reads.
  UXL_INLINE Vec<double> of_product(Vec<double> product, Vec<double> norms) const {
    if (kind == kRbf) return of_square(max(norms - 2 * product, Vec<double>{}));
    if (kind == kLinear) return product;
    const Vec<double> base = gamma * product + coef0;
    return kind == kSigmoid ? tanh_lanes(base) : raised(base);
  }

  UXL_INLINE Vec<double> raised(Vec<double> base) const {
    Vec<double> power = splat(1.0);
    for (int rest = degree; rest > 0; rest /= 2, base *= base)
      if (rest % 2) power *= base;
    return power;
  }

  UXL_INLINE Vec<double> of_square(Vec<double> squared_distance) const {
    return exp_lanes(-gamma * squared_distance);
  }

  // Whether RBF distances should come from differences: in few columns that is as fast, and far from
  // the origin, in units of the kernel's width, a product would cancel.
  bool wants_differences(Index depth, double largest_norm) const {
    return kind == kRbf && (depth <= 12 || !(gamma * largest_norm < 1e4));
  }

  // Fills a panel with the kernel between the rows of A and those of `panel`.
  void fill(const double* A, const double* a_norms, Index count, const double* panel,
            const double* panel_norms, Index depth, bool by_differences, double* out) const {
    constexpr Index kRows = kPanel<double>;
    (by_differences ? squared_distances_panel<double> : multiply_panel<double>)(A, count, depth, panel, depth,
                                                                                out);
    const KernelFunction kernel = *this;  // a local copy cannot be what `out` points to
    for (Index i = 0; i < count; ++i) {
      UXL_UNROLL for (Index r = 0; r < kRows; r += kLanes<double>) {
        const Vec<double> value = load(out + i * kRows + r);
        store(out + i * kRows + r, by_differences
                                       ? kernel.of_square(value)
                                       : kernel.of_product(value, load(panel_norms + r) + a_norms[i]));
      }
    }
  }
};

inline double squared_norm(const Csr& X, Index row) {
  double total = 0;
  for (Index k = X.starts[row]; k < X.starts[row + 1]; ++k) total += X.values[k] * X.values[k];
  return total;
}

// Chosen rows of a sparse matrix, by column: a product then touches only the entries that meet.
class InvertedIndex {
 public:
  void build(const Csr& X, const int32_t* rows, Index count) {
    starts_.assign(X.cols + 2, 0);
    for (Index r = 0; r < count; ++r)
      for (Index k = X.starts[rows[r]]; k < X.starts[rows[r] + 1]; ++k) ++starts_[Index(X.columns[k]) + 2];
    for (Index c = 2; c < X.cols + 2; ++c) starts_[c] += starts_[c - 1];
    positions_.resize(starts_.back());
    values_.resize(starts_.back());
    norms_.assign(round_up(count, kPanel<double>), 0);
    for (Index r = 0; r < count; ++r) {
      norms_[r] = squared_norm(X, rows[r]);
      for (Index k = X.starts[rows[r]]; k < X.starts[rows[r] + 1]; ++k) {
        const Index at = starts_[X.columns[k] + 1]++;
        positions_[at] = int32_t(r), values_[at] = X.values[k];
      }
    }
  }

  // The rows' squared norms, padded to whole panels.
  const std::vector<double>& norms() const { return norms_; }

  // Adds the product of a row of `X` with each indexed row.
  void add_products(const Csr& X, Index row, double* products) const {
    for (Index k = X.starts[row]; k < X.starts[row + 1]; ++k) {
      const double value = X.values[k];
      for (Index at = starts_[X.columns[k]], end = starts_[X.columns[k] + 1]; at < end; ++at)
        products[positions_[at]] += value * values_[at];
    }
  }

 private:
  std::vector<Index> starts_;
  std::vector<int32_t> positions_;
  std::vector<double> values_, norms_;
};

}  // namespace uxl
