// Euclidean neighbours by brute force. oneDAL's kd-tree misses neighbours, and is left unbound.
#include <oneapi/dal/algo/knn.hpp>

#include "bindings.hpp"

namespace bindings {
namespace {

template <class T>
void nearest_neighbours(Target& target, Input<T> X, Input<T> queries, Output<T> distances,
                        Output<int32_t> indices) {
  namespace knn = dal::knn;
  const Computing computing(target.threads);
  auto descriptor = knn::descriptor<T, knn::method::brute_force, knn::task::search>(indices.shape(1));
  descriptor.set_result_options(knn::result_options::indices | knn::result_options::distances);
  const auto model = target.train(descriptor, target.wrap(X)).get_model();
  const auto found = target.infer(descriptor, target.wrap(queries), model);
  target.read(found.get_distances(), distances);
  target.read(found.get_indices(), indices);
}

const Binding binding([](nb::module_& module) {
  define(module, "nearest_neighbours", nearest_neighbours<float>);
  define(module, "nearest_neighbours", nearest_neighbours<double>);
});

}  // namespace
}  // namespace bindings
