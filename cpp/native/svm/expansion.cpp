// Sums of kernel values over groups of support vectors: the decision values of any SVM, in double.
// Vectors lie group after group, and row k of `coefficients` adds group g's sum to output targets[g][k].
#include <numeric>

#include "runtime/module.hpp"
#include "runtime/team.hpp"
#include "svm/kernel_function.hpp"

namespace uxl {
namespace {

struct Layout {
  const double* coefficients;
  const int64_t *starts, *targets;
  Index vectors, per_group, groups, outputs;
};

Layout layout(const In<double, 2>& coefficients, const In<int64_t>& starts, const In<int64_t, 2>& targets,
              Index vectors, Index outputs) {
  const Index groups = targets.shape(0), per_group = targets.shape(1);
  require_shape(coefficients, "coefficients", per_group, vectors);
  require_shape(starts, "starts", groups + 1);
  require(starts(0) == 0 && starts(groups) == vectors &&
              std::is_sorted(starts.data(), starts.data() + groups + 1),
          "the groups do not cover the support vectors");
  require(all_below(targets.data(), targets.size(), outputs), "a target is out of range");
  return {coefficients.data(), starts.data(), targets.data(), vectors, per_group, groups, outputs};
}

template <class S>
void dense_expansion(Strided<S> X_array, In<double, 2> vectors, In<double> origin, int kind, double gamma,
                     double coef0, int degree, In<double, 2> coefficients, In<int64_t> starts,
                     In<int64_t, 2> targets, Out<double, 2> out, int threads) {
  constexpr Index kRows = kPanel<double>, kBand = 8 * kTileRows;
  const Matrix<S> X = matrix(X_array);
  const Index depth = X.cols;
  const Layout sums = layout(coefficients, starts, targets, vectors.shape(0), out.shape(1));
  require_shape(vectors, "vectors", sums.vectors, depth);
  require_shape(origin, "origin", depth);
  require_shape(out, "out", X.rows);
  const KernelFunction kernel{kind, gamma, coef0, degree};
  Team team(threads);

  // Products need the vectors centred, which a few rows do not repay.
  const bool rbf = kind == KernelFunction::kRbf;
  bool by_differences = rbf && (X.rows <= kRows || kernel.wants_differences(depth, 0));
  std::vector<double> norms(sums.vectors);
  Buffer<double> centred;
  if (rbf && !by_differences) {
    centred.reserve(sums.vectors * depth);
    team.for_ranges(sums.vectors, grain_for(depth, 1), [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) {
        double* to = &centred[i * depth];
        for (Index c = 0; c < depth; ++c) to[c] = vectors(i, c) - origin(c);
        norms[i] = std::transform_reduce(to, to + depth, to, 0.0);
      }
    });
    for (const double norm : norms) by_differences |= kernel.wants_differences(depth, norm);
  }
  const bool centre = rbf && !by_differences;
  const double* A = centre ? centred.data() : vectors.data();

  // A task holds as many panels as fit the cache, so that it reads each band of vectors once for all.
  const Index each = (depth + 1 + sums.outputs) * kRows;
  const Index panels =
      std::clamp<Index>(std::min((1 << 16) / each, X.rows / kRows / (4 * team.size())), 1, 8);
  Scratch<double> scratch(team, panels * each + (kBand + sums.per_group) * kRows);
  team.for_ranges(X.rows, panels * kRows, [&](Index begin, Index end, int slot) {
    double *values = scratch[slot] + panels * each, *partial = values + kBand * kRows;
    const auto for_each_panel = [&](auto visit) {
      double* panel = scratch[slot];
      for (Index first = begin; first < end; first += kRows, panel += each)
        visit(first, std::min(kRows, end - first), panel, panel + depth * kRows, panel + (depth + 1) * kRows);
    };
    for_each_panel([&](Index first, Index count, double* panel, double* panel_norms, double* totals) {
      pack_panel(X, first, count, centre ? origin.data() : nullptr, panel);
      squared_norms_panel(panel, depth, panel_norms);
      std::fill_n(totals, sums.outputs * kRows, 0.0);
    });
    for (Index g = 0; g < sums.groups; ++g)
      for (Index left = sums.starts[g]; left < sums.starts[g + 1]; left += kBand) {
        const Index width = std::min<Index>(kBand, sums.starts[g + 1] - left);
        team.checkpoint();
        for_each_panel([&](Index, Index, double* panel, double* panel_norms, double* totals) {
          kernel.fill(A + left * depth, &norms[left], width, panel, panel_norms, depth, by_differences,
                      values);
          multiply_panel(sums.coefficients + left, sums.per_group, sums.vectors, values, width, partial);
          for (Index k = 0; k < sums.per_group; ++k) {
            double* total = totals + sums.targets[g * sums.per_group + k] * kRows;
            for (Index r = 0; r < kRows; ++r) total[r] += partial[k * kRows + r];
          }
        });
      }
    for_each_panel([&](Index first, Index count, double*, double*, double* totals) {
      unpack_panel(totals, count, sums.outputs, out.data() + first * sums.outputs, sums.outputs);
    });
  });
}

void sparse_expansion(In<double> x_values, In<int32_t> x_columns, In<int32_t> x_starts, In<double> v_values,
                      In<int32_t> v_columns, In<int32_t> v_starts, Index cols, int kind, double gamma,
                      double coef0, int degree, In<double, 2> coefficients, In<int64_t> starts,
                      In<int64_t, 2> targets, Out<double, 2> out, int threads) {
  const Csr X = csr(x_values, x_columns, x_starts, cols), vectors = csr(v_values, v_columns, v_starts, cols);
  const Layout sums = layout(coefficients, starts, targets, vectors.rows, out.shape(1));
  require_shape(out, "out", X.rows);
  const KernelFunction kernel{kind, gamma, coef0, degree};
  Team team(threads);
  std::vector<int32_t> all(vectors.rows);
  std::iota(all.begin(), all.end(), 0);
  InvertedIndex index;
  index.build(vectors, all.data(), vectors.rows);
  Scratch<double> scratch(team, 2 * index.padded_size());
  team.for_ranges(X.rows, grain_for(4 * vectors.rows, 1), [&](Index begin, Index end, int slot) {
    double *products = scratch[slot], *values = products + index.padded_size();
    std::fill_n(products, index.padded_size(), 0.0);
    std::fill(out.data() + begin * sums.outputs, out.data() + end * sums.outputs, 0.0);
    for (Index i = begin; i < end; ++i) {
      index.kernel_row(kernel, X, i, products, values);
      for (Index g = 0; g < sums.groups; ++g)
        for (Index k = 0; k < sums.per_group; ++k) {
          const double* weights = sums.coefficients + k * sums.vectors;
          Vec<double> lanes{};
          Index s = sums.starts[g];
          for (; s + kLanes<double> <= sums.starts[g + 1]; s += kLanes<double>)
            lanes += load(weights + s) * load(values + s);
          double total = sum_lanes(lanes);
          for (; s < sums.starts[g + 1]; ++s) total += weights[s] * values[s];
          out(i, sums.targets[g * sums.per_group + k]) += total;
        }
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "dense_expansion", dense_expansion<float>, dense_expansion<double>);
  define(module, "sparse_expansion", sparse_expansion);
});

}  // namespace
}  // namespace uxl
