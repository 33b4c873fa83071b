// Two-class SVM training. The GPU solver takes no notice of weights, so all rows have one bound.
#include "../svm_kernel.hpp"

namespace bindings {
namespace {

// Labels are 1 or -1. Returns how many rows of `support` and `coefficients` were filled.
template <class T>
int64_t svc_train(Target& target, Input<T> X, Input<T> labels, double bound, const Kernel& kernel,
                  double tolerance, int64_t max_rounds, double cache_megabytes, Output<int32_t> support,
                  Output<T> coefficients, Output<T> bias, Output<int32_t> rounds) {
  const Computing computing(target.threads);
  int64_t count = 0;
  with_kernel<T>(kernel, [&]<class Descriptor>(const Descriptor& function) {
    dal::svm::descriptor<T, dal::svm::method::thunder, dal::svm::task::classification, Descriptor> descriptor(
        function);
    descriptor.set_accuracy_threshold(tolerance).set_tau(1e-12).set_max_iteration_count(max_rounds);
    descriptor.set_cache_size(cache_megabytes);
    const auto result = target.train(descriptor.set_c(bound), target.wrap(X), target.wrap(labels));
    count = result.get_support_vector_count();
    target.read(result.get_support_indices(), support);
    target.read(result.get_coeffs(), coefficients);
    target.read(result.get_biases(), bias);
    target.read(result.get_iteration_counts(), rounds);
  });
  return count;
}

const Binding binding([](nb::module_& module) {
  define(module, "svc_train", svc_train<float>);
  define(module, "svc_train", svc_train<double>);
});

}  // namespace
}  // namespace bindings
