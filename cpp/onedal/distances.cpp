// Cosine and correlation distances between each row of X and each row of Y.
#include <oneapi/dal/algo/correlation_distance.hpp>
#include <oneapi/dal/algo/cosine_distance.hpp>

#include "bindings.hpp"

namespace bindings {
namespace {

template <class Descriptor, class T = typename Descriptor::float_t>
void distances(Target& target, Input<T> X, Input<T> Y, Output<T> out) {
  const Computing computing(target.threads);
  target.read(target.compute(Descriptor(), target.wrap(X), target.wrap(Y)).get_values(), out);
}

const Binding binding([](nb::module_& module) {
  define(module, "cosine_distances", distances<dal::cosine_distance::descriptor<float>>);
  define(module, "cosine_distances", distances<dal::cosine_distance::descriptor<double>>);
  define(module, "correlation_distances", distances<dal::correlation_distance::descriptor<float>>);
  define(module, "correlation_distances", distances<dal::correlation_distance::descriptor<double>>);
});

}  // namespace
}  // namespace bindings
