// The bindings for fits: one dual problem, and all of a classifier's pairs, on a dense or a CSR matrix.
// A dense matrix is row-major.
#include "runtime/module.hpp"
#include "svm/one_vs_one.hpp"

namespace uxl {
namespace {

struct Data {
  Points X;
  const double* origin;
};

Data dense_data(In<double, 2> X, In<double> origin) {
  require_shape(origin, "origin", X.shape(1));
  return {Points(X.data(), X.shape(0), X.shape(1)), origin.data()};
}

Data sparse_data(In<double> values, In<int32_t> columns, In<int32_t> starts, Index cols) {
  return {Points(csr(values, columns, starts, cols)), nullptr};
}

void check_problem(const Data& data, const In<int32_t>& samples, const In<double>& bounds, double tolerance) {
  require(samples.size() > 0 && samples.size() <= INT32_MAX / 2 &&
              distinct_below(samples.data(), samples.data() + samples.size(), data.X.rows),
          "a sample is out of range, or repeated");
  require(std::all_of(bounds.data(), bounds.data() + bounds.size(), [](double bound) { return bound > 0; }),
          "a bound is not positive");
  require(tolerance > 0, "the tolerance must be positive");
}

// The bindings for one kind of matrix, which `read` makes of their first arguments.
template <auto read, class... Matrix>
struct Fits {
  // `report` is (the two levels, the steps, whether they ran out). The levels are NaN after an overflow.
  static void smo(Matrix... matrix, int kind, double gamma, double coef0, int degree, In<int32_t> samples,
                  Index positives, In<double> linear, In<double> bounds, Out<double> alpha, bool by_sign,
                  double tolerance, bool shrinking, Index max_steps, double cache_bytes, Out<double> report,
                  int threads) {
    const Data data = read(matrix...);
    const Index count = samples.size(), variables = alpha.size();
    check_problem(data, samples, bounds, tolerance);
    require_shape(linear, "linear", variables);
    require_shape(bounds, "bounds", variables);
    require_shape(report, "report", 4);
    require(variables == count ? positives >= 0 && positives <= count
                               : variables == 2 * count && positives == count,
            "a problem needs one variable for each sample, or one of each sign");
    for (Index v = 0; v < variables; ++v)
      require(alpha(v) >= 0 && alpha(v) <= bounds(v), "the start is outside the bounds");
    const LibsvmKernel kernel({kind, gamma, coef0, degree});
    Team team(threads);
    const TrainingSet set(team, kernel, data.X, data.origin);
    const DualProblem problem{
        {samples.data(), samples.size()}, variables, positives, linear.data(), bounds.data(), alpha.data()};
    const DualReport found = dual_solver(team, {by_sign, tolerance, shrinking, max_steps, cache_bytes})
                                 ->solve(*kernel_rows(team, set), problem);
    std::copy_n(found.levels, 2, report.data());
    report(2) = double(found.steps), report(3) = found.stopped_early;
  }

  // Returns the Outcome. A `nu` of zero asks for C-SVC, and a `held_out` without rows for no folds.
  static int pairs(Matrix... matrix, int kind, double gamma, double coef0, int degree, In<int32_t> samples,
                   In<int64_t> class_starts, In<double> bounds, double nu, uint32_t seed, double tolerance,
                   bool shrinking, Index max_steps, double cache_bytes, Out<double, 2> coefficients,
                   Out<double, 2> held_out, Out<double> intercepts, Out<int64_t> steps, int threads) {
    const Data data = read(matrix...);
    check_problem(data, samples, bounds, tolerance);
    const Classes classes(class_starts, samples.size());
    for (Index label = 0; label < classes.count; ++label) require(classes.size(label), "a class is empty");
    require(nu >= 0 && nu <= 1, "nu is out of range");
    require_shape(bounds, "bounds", samples.size());
    require_shape(coefficients, "coefficients", classes.count - 1, samples.size());
    if (held_out.size()) require_shape(held_out, "held_out", classes.count - 1, samples.size());
    require_shape(intercepts, "intercepts", classes.pairs());
    require_shape(steps, "steps", classes.pairs());
    const OneVsOne fit{.classes = classes,
                       .samples = samples.data(),
                       .bounds = bounds.data(),
                       .nu = nu,
                       .seed = seed,
                       .coefficients = coefficients.data(),
                       .held_out = held_out.size() ? held_out.data() : nullptr,
                       .intercepts = intercepts.data(),
                       .steps = steps.data()};
    const LibsvmKernel kernel({kind, gamma, coef0, degree});
    Team team(threads);
    const TrainingSet set(team, kernel, data.X, data.origin);
    return int(train_pairs(team, set, fit, {nu > 0, tolerance, shrinking, max_steps, cache_bytes}));
  }
};

using DenseFits = Fits<dense_data, In<double, 2>, In<double>>;
using SparseFits = Fits<sparse_data, In<double>, In<int32_t>, In<int32_t>, Index>;

const Binding binding([](nb::module_& module) {
  define(module, "dense_smo", DenseFits::smo);
  define(module, "sparse_smo", SparseFits::smo);
  define(module, "dense_pairs", DenseFits::pairs);
  define(module, "sparse_pairs", SparseFits::pairs);
});

}  // namespace
}  // namespace uxl
