// Kernel matrices and two-class SVM training. A kernel is named by a number and scikit-learn's three
// parameters, and `with_kernel` turns those into one of oneDAL's descriptor types.
#include <cmath>
#include <oneapi/dal/algo/svm.hpp>

#include "bindings.hpp"

namespace bindings {
namespace {

struct Kernel {
  int kind;
  double gamma, coef0;
  int degree;
};

template <class T, class Use>
void with_kernel(const Kernel& k, Use use) {
  if (k.kind == 0) return use(dal::linear_kernel::descriptor<T>());
  if (k.kind == 2) return use(dal::rbf_kernel::descriptor<T>().set_sigma(std::sqrt(0.5 / k.gamma)));
#ifndef ONEDAL_DATA_PARALLEL
  if (k.kind == 1)
    return use(
        dal::polynomial_kernel::descriptor<T>().set_scale(k.gamma).set_shift(k.coef0).set_degree(k.degree));
  if (k.kind == 3) return use(dal::sigmoid_kernel::descriptor<T>().set_scale(k.gamma).set_shift(k.coef0));
#endif
  throw std::invalid_argument("oneDAL has no such kernel on this device");
}

template <class T>
void kernel_matrix(Target& target, Input<T> X, Input<T> Y, const Kernel& kernel, Output<T> out) {
  const Computing computing(target.threads);
  with_kernel<T>(kernel, [&](const auto& descriptor) {
    target.read(target.compute(descriptor, target.wrap(X), target.wrap(Y)).get_values(), out);
  });
}

// Each row's bound. The GPU solver takes no notice of weights, so a device has one bound for all.
#ifdef ONEDAL_DATA_PARALLEL
template <class T>
using Bounds = double;
#else
template <class T>
using Bounds = Input<T>;
#endif

// Labels are 1 or -1. Returns how many rows of `support` and `coefficients` were filled.
template <class T>
int64_t svc_train(Target& target, Input<T> X, Input<T> labels, Bounds<T> bounds, const Kernel& kernel,
                  double tolerance, int64_t max_rounds, double cache_megabytes, Output<int32_t> support,
                  Output<T> coefficients, Output<T> bias, Output<int32_t> rounds) {
  const Computing computing(target.threads);
  int64_t count = 0;
  with_kernel<T>(kernel, [&]<class Descriptor>(const Descriptor& function) {
    dal::svm::descriptor<T, dal::svm::method::thunder, dal::svm::task::classification, Descriptor> descriptor(
        function);
    descriptor.set_accuracy_threshold(tolerance).set_tau(1e-12).set_max_iteration_count(max_rounds);
    descriptor.set_cache_size(cache_megabytes);
#ifdef ONEDAL_DATA_PARALLEL
    const auto result = target.train(descriptor.set_c(bounds), target.wrap(X), target.wrap(labels));
#else
    const auto result =
        target.train(descriptor.set_c(1), target.wrap(X), target.wrap(labels), target.wrap(bounds));
#endif
    count = result.get_support_vector_count();
    target.read(result.get_support_indices(), support);
    target.read(result.get_coeffs(), coefficients);
    target.read(result.get_biases(), bias);
    target.read(result.get_iteration_counts(), rounds);
  });
  return count;
}

const Binding binding([](nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel").def(nb::init<int, double, double, int>());
  define(module, "kernel_matrix", kernel_matrix<float>);
  define(module, "kernel_matrix", kernel_matrix<double>);
  define(module, "svc_train", svc_train<float>);
  define(module, "svc_train", svc_train<double>);
});

}  // namespace
}  // namespace bindings
