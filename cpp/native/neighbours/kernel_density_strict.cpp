// The logarithm of each query's sum of kernel values, by a walk through a kd-tree, nearer child first.
// A node counts at the middle of its bounds if they differ by less than its share of the tolerance.
#include "neighbours/tree.hpp"
#include "neighbours/window.hpp"

namespace uxl {
namespace {

struct Estimator {
  const Tree& tree;
  std::vector<double> totals, weights;  // by node, and by [leaf][row] or empty
  double absolute, relative;

  void weigh(const double* given) {
    totals.resize(tree.nodes()), weights.resize(given ? tree.leaves() * tree.stride() : 0);
    for (Index number = 0; number < tree.leaves(); ++number) {
      const Node leaf = tree.leaf(number);
      totals[leaf.id] = given ? 0 : leaf.size();
      for (Index i = 0; given && i < leaf.size(); ++i)
        totals[leaf.id] += weights[number * tree.stride() + i] = given[tree.row_at(leaf.begin + i)];
    }
    for (Index id = tree.leaves() - 2; id >= 0; --id) totals[id] = totals[2 * id + 1] + totals[2 * id + 2];
  }

  Pair span(Node node, const double* x) const {
    const Pair reduced = tree.span(node, x);
    return tree.norm.euclidean() ? reduced : Pair{tree.norm.root(reduced[0]), tree.norm.root(reduced[1])};
  }

  void visit(Node node, Pair ends, const double* x, WindowSum& found, double* scratch) const {
    if (!totals[node.id]) return;
    if (found.has_units()) {
      const auto [high, low] = found.at(ends[0], ends[1]);
      // No tolerance may turn a density into zero, or zero into a density.
      const double allowed =
          found.sum ? found.scaled(absolute) + relative * (found.sum / totals[0] + low) / 2 : 0;
      if (high - low <= allowed && high < kInfinity<double>) {
        found.sum += totals[node.id] * (high + low) / 2;
        return;
      }
    }
    if (tree.is_leaf(node)) {
      tree.to_leaf(node, x, scratch);
      if (tree.norm.has_root() && !tree.norm.euclidean())
        for (Index i = 0; i < node.size(); ++i) scratch[i] = tree.norm.root(scratch[i]);
      return found.add(scratch, weights.empty() ? nullptr : &weights[tree.number(node) * tree.stride()],
                       node.size());
    }
    const Pair spans[] = {span(node.child(false), x), span(node.child(true), x)};
    const bool right = spans[1][0] < spans[0][0];
    for (const bool side : {right, !right}) visit(node.child(side), spans[side], x, found, scratch);
  }
};

// The sum is within half of `absolute` times the total weight, plus half of `relative` times itself.
// `on_sphere`, the rows are points of the unit sphere, and the distances are arcs.
void log_kernel_sums(In<double, 2> X, In<int64_t> order, In<double, 3> bounds, double p, In<double> weights,
                     In<double, 2> queries, int shape, bool on_sphere, double bandwidth, double absolute,
                     double relative, Out<double> out, int threads) {
  Tree tree(X, order, bounds, p);
  const Index count = queries.shape(0);
  require_shape(queries, "queries", count, tree.cols);
  require_shape(out, "out", count);
  require(shape >= 0 && shape < Window::kCount && bandwidth > 0, "there is no such kernel");
  const Window window{Window::Shape(shape),
                      on_sphere               ? Window::kSquaredChord
                      : tree.norm.euclidean() ? Window::kSquare
                                              : Window::kDistance,
                      bandwidth};
  Estimator estimator{tree, {}, {}, absolute, relative};
  estimator.weigh(optional_weights(weights, tree.rows));
  Team team(threads);
  if (count > 2 && (shape <= Window::kExponential || tree.repays_packing(count))) tree.pack(team);
  Scratch<double> scratch(team, tree.scratch_size());
  team.for_ranges(count, std::max<Index>(grain_for(tree.rows * (tree.cols + 8), 1), count / 1024),
                  [&](Index begin, Index end, int slot) {
                    for (Index q = begin; q < end; ++q) {
                      team.checkpoint();
                      const double* x = queries.data() + q * tree.cols;
                      WindowSum found(window);
                      estimator.visit(tree.root(), estimator.span(tree.root(), x), x, found, scratch[slot]);
                      out(q) = found.logarithm();
                    }
                  });
}

const Binding binding([](nb::module_& module) { define(module, "log_kernel_sums", log_kernel_sums); });

}  // namespace
}  // namespace uxl
