// Training a decision forest by oneDAL's exact method, and reading its trees out in depth-first order.
#include <oneapi/dal/algo/decision_forest.hpp>
#include <vector>

#include "bindings.hpp"

namespace bindings {
namespace {

namespace forest = dal::decision_forest;

struct ForestSettings {
  int64_t classes, trees, features, max_depth, min_split, min_leaf;
  bool bootstrap;
  int64_t seed;
};

// Four numbers for a node: its depth, its feature or -1, its threshold or prediction, and its rows.
template <class Task>
struct Reader {
  std::vector<double>& out;

  bool operator()(const forest::split_node_info<Task>& node) const {
    return add(node, node.get_feature_index(), node.get_feature_value());
  }
  bool operator()(const forest::leaf_node_info<Task>& node) const {
    return add(node, -1, node.get_response());
  }

  bool add(const forest::node_info<Task>& node, double feature, double value) const {
    out.insert(out.end(), {double(node.get_level()), feature, value, double(node.get_sample_count())});
    return true;
  }
};

template <class T, class Task>
std::vector<double> train(Target& target, const Input<T>& X, const Input<T>& y,
                          const ForestSettings& settings) {
  forest::descriptor<T, forest::method::dense, Task> descriptor;
  if constexpr (std::is_same_v<Task, forest::task::classification>)
    descriptor.set_class_count(settings.classes);
  descriptor.set_tree_count(settings.trees).set_features_per_node(settings.features);
  descriptor.set_max_tree_depth(settings.max_depth).set_bootstrap(settings.bootstrap).set_seed(settings.seed);
  descriptor.set_min_observations_in_split_node(settings.min_split);
  descriptor.set_min_observations_in_leaf_node(settings.min_leaf);
  const Computing computing(target.threads);
  const auto model = target.train(descriptor, target.wrap(X), target.wrap(y)).get_model();
  std::vector<double> nodes;
  for (int64_t tree = 0; tree < model.get_tree_count(); ++tree)
    model.traverse_depth_first(tree, Reader<Task>{nodes});
  return nodes;
}

// The size of the result is not known beforehand, so it comes back as bytes.
template <class T>
nb::bytes forest_train(Target& target, Input<T> X, Input<T> y, const ForestSettings& settings) {
  const std::vector<double> nodes = settings.classes
                                        ? train<T, forest::task::classification>(target, X, y, settings)
                                        : train<T, forest::task::regression>(target, X, y, settings);
  return nb::bytes(nodes.data(), nodes.size() * sizeof(double));
}

const Binding binding([](nb::module_& module) {
  nb::class_<ForestSettings>(module, "ForestSettings")
      .def(nb::init<int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, bool, int64_t>());
  define(module, "forest_train", forest_train<float>);
  define(module, "forest_train", forest_train<double>);
});

}  // namespace
}  // namespace bindings
