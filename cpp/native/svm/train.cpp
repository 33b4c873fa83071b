// Solves a list of dual problems on one matrix: side by side when there are enough for the threads.
// Their arrays lie end to end, and a row of `sizes` is (samples, variables, positives).
#include "runtime/module.hpp"
#include "svm/smo.hpp"

namespace uxl {
namespace {

std::vector<DualProblem> split(Index rows, const In<int64_t, 2>& sizes, const In<int32_t>& samples,
                               const In<double>& linear, const In<double>& bounds, const Out<double>& alpha) {
  require_shape(sizes, "sizes", sizes.shape(0), 3);
  require_shape(linear, "linear", alpha.size());
  require_shape(bounds, "bounds", alpha.size());
  require(all_below(samples.data(), samples.size(), rows), "a sample is out of range");
  for (size_t v = 0; v < alpha.size(); ++v)
    require(bounds(v) > 0 && alpha(v) >= 0 && alpha(v) <= bounds(v), "the start is outside the bounds");
  std::vector<DualProblem> problems;
  Index sample = 0, variable = 0;
  for (size_t p = 0; p < sizes.shape(0); ++p) {
    const Index count = sizes(p, 0), variables = sizes(p, 1), positives = sizes(p, 2);
    require(count > 0 && count <= INT32_MAX / 2 && count <= Index(samples.size()) - sample &&
                variables <= Index(alpha.size()) - variable,
            "a problem's size is out of range");
    require(variables == count ? positives >= 0 && positives <= count
                               : variables == 2 * count && positives == count,
            "a problem needs one variable for each sample, or one of each sign");
    problems.push_back({{samples.data() + sample, size_t(count)},
                        variables,
                        positives,
                        linear.data() + variable,
                        bounds.data() + variable,
                        alpha.data() + variable});
    sample += count, variable += variables;
  }
  return problems;
}

// A row of `reports` is (the two levels, the steps, whether they ran out).
void solve_all(const std::function<std::unique_ptr<KernelRows>(Team&)>& make_kernel,
               const std::vector<DualProblem>& problems, SolverSettings settings, Out<double, 2>& reports,
               int threads) {
  require_shape(reports, "reports", problems.size(), 4);
  require(settings.tolerance > 0, "the tolerance must be positive");
  Team team(threads);
  struct Workspace {
    std::unique_ptr<KernelRows> kernel;
    RowCache cache;
  };
  std::vector<Workspace> workspaces(team.size());
  settings.cache_bytes /= std::clamp<Index>(problems.size(), 1, team.size());
  team.for_each(problems.size(), [&](Index p, int slot) {
    Workspace& space = workspaces[slot];
    if (!space.kernel) space.kernel = make_kernel(team);
    const DualReport report = solve_dual(team, *space.kernel, space.cache, problems[p], settings);
    const double row[] = {report.levels[0], report.levels[1], double(report.steps),
                          double(report.stopped_early)};
    std::copy_n(row, 4, reports.data() + 4 * p);
  });
}

void dense_smo(Strided<double> X_array, In<double> origin, int kind, double gamma, double coef0, int degree,
               In<int64_t, 2> sizes, In<int32_t> samples, In<double> linear, In<double> bounds,
               Out<double> alpha, bool by_sign, double tolerance, bool shrinking, Index max_steps,
               double cache_bytes, Out<double, 2> reports, int threads) {
  const Matrix<double> X = matrix(X_array);
  require(X.cols > 0, "X has no columns");
  require_shape(origin, "origin", X.cols);
  const KernelFunction kernel{kind, gamma, coef0, degree};
  solve_all([&](Team& team) { return kernel_rows(team, kernel, X, origin.data()); },
            split(X.rows, sizes, samples, linear, bounds, alpha),
            {by_sign, tolerance, shrinking, max_steps, cache_bytes}, reports, threads);
}

void sparse_smo(In<double> values, In<int32_t> columns, In<int32_t> starts, Index cols, int kind,
                double gamma, double coef0, int degree, In<int64_t, 2> sizes, In<int32_t> samples,
                In<double> linear, In<double> bounds, Out<double> alpha, bool by_sign, double tolerance,
                bool shrinking, Index max_steps, double cache_bytes, Out<double, 2> reports, int threads) {
  const Csr X = csr(values, columns, starts, cols);
  const KernelFunction kernel{kind, gamma, coef0, degree};
  solve_all([&](Team& team) { return kernel_rows(team, kernel, X); },
            split(X.rows, sizes, samples, linear, bounds, alpha),
            {by_sign, tolerance, shrinking, max_steps, cache_bytes}, reports, threads);
}

const Binding binding([](nb::module_& module) {
  define(module, "dense_smo", dense_smo);
  define(module, "sparse_smo", sparse_smo);
});

}  // namespace
}  // namespace uxl
