// Covariance and column statistics. Outputs are rows or matrices that Python allocated.
#include <oneapi/dal/algo/basic_statistics.hpp>
#include <oneapi/dal/algo/covariance.hpp>

#include "bindings.hpp"

namespace bindings {
namespace {

template <class T>
void covariance(Target& target, Input<T> X, bool assume_centered, Output<T> means, Output<T> matrix) {
  namespace options = dal::covariance::result_options;
  const Computing computing(target.threads);
  auto descriptor = dal::covariance::descriptor<T>().set_bias(true).set_assume_centered(assume_centered);
  descriptor.set_result_options(assume_centered ? options::cov_matrix : options::cov_matrix | options::means);
  const auto result = target.compute(descriptor, target.wrap(X));
  target.read(result.get_cov_matrix(), matrix);
  if (!assume_centered) target.read(result.get_means(), means);
}

template <class T>
void column_statistics(Target& target, Input<T> X, Output<T> means, Output<T> scatter, Output<T> lowest,
                       Output<T> highest) {
  const Computing computing(target.threads);
  const auto result = target.compute(dal::basic_statistics::descriptor<T>(), target.wrap(X));
  target.read(result.get_mean(), means);
  target.read(result.get_sum_squares_centered(), scatter);
  target.read(result.get_min(), lowest);
  target.read(result.get_max(), highest);
}

const Binding binding([](nb::module_& module) {
  define(module, "covariance", covariance<float>);
  define(module, "covariance", covariance<double>);
  define(module, "column_statistics", column_statistics<float>);
  define(module, "column_statistics", column_statistics<double>);
});

}  // namespace
}  // namespace bindings
