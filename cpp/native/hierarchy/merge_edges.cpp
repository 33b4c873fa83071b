// Numbers the clusters that a spanning tree's edges join, in their order, by union-find with path halving.
// Rows are clusters 0 to n - 1, and edge i makes cluster n + i.
#include <numeric>

#include "runtime/module.hpp"

namespace uxl {
namespace {

// `merges` has a row for each edge: its source's cluster, its target's, and their size together.
void merge_edges(In<int64_t> sources, In<int64_t> targets, Out<int64_t, 2> merges) {
  const Index edges = sources.size(), rows = edges + 1;
  require_aligned(sources, targets, merges);
  require_shape(targets, "targets", edges), require_shape(merges, "merges", edges, 3);
  require(all_below(sources.data(), edges, rows) && all_below(targets.data(), edges, rows),
          "a row is out of range");
  std::vector<Index> parents(rows + edges);
  std::iota(parents.begin(), parents.end(), 0);
  const auto cluster_of = [&](Index item) {
    while (parents[item] != item) item = parents[item] = parents[parents[item]];
    return item;
  };
  const auto size_of = [&](Index cluster) { return cluster < rows ? 1 : merges(cluster - rows, 2); };
  for (Index i = 0; i < edges; ++i) {
    const Index a = merges(i, 0) = cluster_of(sources(i)), b = merges(i, 1) = cluster_of(targets(i));
    require(a != b, "the edges hold a cycle");
    merges(i, 2) = size_of(a) + size_of(b), parents[a] = parents[b] = rows + i;
  }
}

const Binding binding([](nb::module_& module) { define(module, "merge_edges", merge_edges); });

}  // namespace
}  // namespace uxl
