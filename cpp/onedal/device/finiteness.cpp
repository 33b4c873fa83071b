// Whether a matrix is free of NaN and infinity.
#include <oneapi/dal/algo/finiteness_checker.hpp>

#include "../bindings.hpp"

namespace bindings {
namespace {

template <class T>
bool is_finite(Target& target, Input<T> X) {
  const Computing computing(target.threads);
  const auto descriptor = dal::finiteness_checker::descriptor<T>().set_allow_NaN(false);
  return target.compute(descriptor, target.wrap(X)).get_finite();
}

const Binding binding([](nb::module_& module) {
  define(module, "is_finite", is_finite<float>);
  define(module, "is_finite", is_finite<double>);
});

}  // namespace
}  // namespace bindings
