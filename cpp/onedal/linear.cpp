// Prediction from a linear model. A row of `packed` is an intercept followed by the coefficients.
#include <oneapi/dal/algo/linear_regression.hpp>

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

const Binding binding([](nb::module_& module) {
  define(module, "linear_predict", linear_predict<float>);
  define(module, "linear_predict", linear_predict<double>);
});

}  // namespace
}  // namespace bindings
