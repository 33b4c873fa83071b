// The mean binary log-loss and its gradient. Parameters and gradient are a column, intercept first.
#include <oneapi/dal/algo/objective_function.hpp>

#include "../bindings.hpp"

namespace bindings {
namespace {

template <class T>
void log_loss(Target& target, Input<T> X, Input<int32_t> labels, Input<T> parameters, Output<T> value,
              Output<T> gradient) {
  namespace objective = dal::objective_function;
  const Computing computing(target.threads);
  auto descriptor = objective::descriptor<T>(dal::logloss_objective::descriptor<T>());
  descriptor.set_result_options(objective::result_options::value | objective::result_options::gradient);
  const auto result =
      target.compute(descriptor, target.wrap(X), target.wrap(parameters), target.wrap(labels));
  target.read(result.get_value(), value);
  target.read(result.get_gradient(), gradient);
}

const Binding binding([](nb::module_& module) {
  define(module, "log_loss", log_loss<float>);
  define(module, "log_loss", log_loss<double>);
});

}  // namespace
}  // namespace bindings
