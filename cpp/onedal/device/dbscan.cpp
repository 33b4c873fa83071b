// The groups of rows that chains of short steps connect: DBSCAN where every row is a core.
#include <oneapi/dal/algo/dbscan.hpp>

#include "../bindings.hpp"

namespace bindings {
namespace {

void connected_rows(Target& target, Input<double> X, double radius, Output<int32_t> labels) {
  const Computing computing(target.threads);
  auto descriptor = dal::dbscan::descriptor<double>(radius, 1);
  // Otherwise the CPU kernel keeps every row's list of neighbours.
  descriptor.set_mem_save_mode(true).set_result_options(dal::dbscan::result_options::responses);
  target.read(target.compute(descriptor, target.wrap(X)).get_responses(), labels);
}

const Binding binding([](nb::module_& module) { define(module, "connected_rows", connected_rows); });

}  // namespace
}  // namespace bindings
