// The module's entry point: runs the bindings that the kernels' files registered.
#include "runtime/module.hpp"

#include <vector>

#include "runtime/simd.hpp"

namespace uxl {
namespace {

std::vector<void (*)(nb::module_&)>& bindings() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

}  // namespace

Binding::Binding(void (*define)(nb::module_&)) { bindings().push_back(define); }

}  // namespace uxl

#define EXPANDED_MODULE(name, variable) NB_MODULE(name, variable)

EXPANDED_MODULE(KERNELS_MODULE, module) {
  // A daemon thread may be in a kernel at exit, and still hold its function.
  nanobind::set_leak_warnings(false);
  module.attr("vector_bytes") = uxl::kVectorBytes;
  for (auto define : uxl::bindings()) define(module);
}
