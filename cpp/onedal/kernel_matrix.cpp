// Kernel matrices.
#include "svm_kernel.hpp"

namespace bindings {
namespace {

template <class T>
void kernel_matrix(Target& target, Input<T> X, Input<T> Y, const Kernel& kernel, Output<T> out) {
  const Computing computing(target.threads);
  with_kernel<T>(kernel, [&](const auto& descriptor) {
    target.read(target.compute(descriptor, target.wrap(X), target.wrap(Y)).get_values(), out);
  });
}

const Binding binding([](nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel").def(nb::init<int, double, double, int>());
  define(module, "kernel_matrix", kernel_matrix<float>);
  define(module, "kernel_matrix", kernel_matrix<double>);
});

}  // namespace
}  // namespace bindings
