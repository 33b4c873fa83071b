// The sums that train a linear model, and its predictions. A row of `packed` is an intercept followed by the
// coefficients.
#include <oneapi/dal/algo/linear_regression.hpp>
#include <oneapi/dal/partial_train.hpp>

#include "bindings.hpp"

namespace bindings {
namespace {

template <class T>
void linear_predict(Target& target, Input<T> X, Input<T> packed, Output<T> out) {
  const Computing computing(target.threads);
  auto model = dal::linear_regression::model<>();
  model.set_packed_coefficients(target.wrap(packed));
  target.read(
      target.infer(dal::linear_regression::descriptor<T>(true), target.wrap(X), model).get_responses(), out);
}

// Training up to its normal equations, in double precision. The last row and column are the intercept's.
template <class T>
void normal_equations(Target& target, Input<T> X, Input<double> Y, Output<double> gram,
                      Output<double> products) {
  namespace regression = dal::linear_regression;
  const Computing computing(target.threads);
  const auto sums = dal::partial_train(regression::descriptor<double>(true),
                                       regression::partial_train_result<>(), target.wrap(X), target.wrap(Y));
  target.read(sums.get_partial_xtx(), gram);
  target.read(sums.get_partial_xty(), products);
}

const Binding binding([](nb::module_& module) {
  define(module, "normal_equations", normal_equations<float>);
  define(module, "normal_equations", normal_equations<double>);
  define(module, "linear_predict", linear_predict<float>);
  define(module, "linear_predict", linear_predict<double>);
});

}  // namespace
}  // namespace bindings
