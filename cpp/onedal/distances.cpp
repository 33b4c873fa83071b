// Cosine and correlation distances among the rows of X.
#include <algorithms/distance/correlation_distance.h>
#include <algorithms/distance/cosine_distance.h>

#include "classic.hpp"

namespace bindings {
namespace {

namespace cosine = daal::algorithms::cosine_distance;
namespace correlation = daal::algorithms::correlation_distance;

// The older interface computes one triangle, and writes the result where we want it.
template <class T, class Batch, auto input, auto output>
void among(Target& target, classic::Rows<T> X, Output<T> out) {
  const Computing computing(target.threads);
  Batch batch;
  batch.input.set(input, classic::view(X));
  const daal::services::SharedPtr<typename Batch::ResultType> result(new typename Batch::ResultType);
  result->set(output, classic::view(out));
  batch.setResult(result);
  classic::compute(batch);
}

template <class T>
void define_among(nb::module_& module) {
  define(module, "cosine_distances", among<T, cosine::Batch<T>, cosine::data, cosine::cosineDistance>);
  define(module, "correlation_distances",
         among<T, correlation::Batch<T>, correlation::data, correlation::correlationDistance>);
}

const Binding binding([](nb::module_& module) { define_among<float>(module), define_among<double>(module); });

}  // namespace
}  // namespace bindings
