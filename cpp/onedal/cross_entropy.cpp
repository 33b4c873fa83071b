// The mean multinomial log-loss and its gradient. A row of parameters is a class's intercept and
// coefficients.
#include <algorithms/optimization_solver/objective_function/cross_entropy_loss_batch.h>

#include "classic.hpp"

namespace bindings {
namespace {

namespace solvers = daal::algorithms::optimization_solver;
namespace loss = solvers::cross_entropy_loss;
namespace objective = solvers::objective_function;

template <class T>
double cross_entropy(Target& target, classic::Rows<T> X, classic::Rows<T> labels, classic::Rows<T> parameters,
                     Output<T> gradient) {
  const Computing computing(target.threads);
  loss::Batch<T> batch(parameters.shape(0), X.shape(0));
  batch.parameter().resultsToCompute = objective::value | objective::gradient;
  batch.input.set(loss::data, classic::view(X));
  batch.input.set(loss::dependentVariables, classic::view(labels));
  batch.input.set(loss::argument, classic::view(parameters.data(), parameters.size(), 1));
  classic::compute(batch);
  T value = 0;
  classic::read(batch.getResult()->get(objective::valueIdx), 1, &value);
  classic::read(batch.getResult()->get(objective::gradientIdx), gradient.size(), gradient.data());
  return value;
}

const Binding binding([](nb::module_& module) {
  define(module, "cross_entropy", cross_entropy<float>);
  define(module, "cross_entropy", cross_entropy<double>);
});

}  // namespace
}  // namespace bindings
