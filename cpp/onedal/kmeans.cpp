// The assignment step of k-means. Labels come back as one column.
#include <oneapi/dal/algo/kmeans.hpp>

#include "bindings.hpp"

namespace bindings {
namespace {

template <class T>
void kmeans_assign(Target& target, Input<T> X, Input<T> centres, Output<int32_t> labels) {
  const Computing computing(target.threads);
  const auto descriptor = dal::kmeans::descriptor<T>(centres.shape(0));
  const auto model = dal::kmeans::model<>().set_centroids(target.wrap(centres));
  target.read(target.infer(descriptor, model, target.wrap(X)).get_responses(), labels);
}

const Binding binding([](nb::module_& module) {
  define(module, "kmeans_assign", kmeans_assign<float>);
  define(module, "kmeans_assign", kmeans_assign<double>);
});

}  // namespace
}  // namespace bindings
