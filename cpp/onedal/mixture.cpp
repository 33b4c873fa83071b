// One EM step for a Gaussian mixture, in double precision. Only the older, host-only interface has it.
// The parameters are replaced where they lie; `covariances` stacks a square matrix for each component.
#ifndef ONEDAL_DATA_PARALLEL
#include <algorithms/em/em_gmm.h>

#include "classic.hpp"

namespace bindings {
namespace {

namespace em = daal::algorithms::em_gmm;
using namespace classic;

// Returns the log-likelihood of the parameters that came in.
double mixture_step(Target& target, Rows<double> X, Output<double> weights, Output<double> means,
                    Output<double> covariances) {
  const size_t count = means.shape(0), cols = X.shape(1);
  const Computing computing(target.threads);
  em::Batch<double> step(count);
  step.parameter.maxIterations = 1;
  const tables::DataCollectionPtr matrices(new tables::DataCollection);
  for (size_t k = 0; k < count; ++k)
    matrices->push_back(view(covariances.data() + k * cols * cols, cols, cols));
  step.input.set(em::data, view(X.data(), X.shape(0), cols));
  step.input.set(em::inputWeights, view(weights.data(), 1, count));
  step.input.set(em::inputMeans, view(means.data(), count, cols));
  step.input.set(em::inputCovariances, matrices);
  compute(step);
  const em::ResultPtr result = step.getResult();
  read(result->get(em::weights), count, weights.data());
  read(result->get(em::means), count * cols, means.data());
  for (size_t k = 0; k < count; ++k)
    read(result->get(em::covariances, k), cols * cols, covariances.data() + k * cols * cols);
  double likelihood = 0;
  read(result->get(em::goalFunction), 1, &likelihood);
  return likelihood;
}

const Binding binding([](nb::module_& module) { define(module, "mixture_step", mixture_step); });

}  // namespace
}  // namespace bindings
#endif
