// All shortest paths of an undirected graph, from a group of nearby sources at a time, one in each lane.
// Dijkstra's method orders the nodes for the first source. Sweeps in that order then relax all until none
// changes.
#include <queue>

#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

using Graph = Compressed<double>;
constexpr Index kWidth = kLanes<double>, kSources = 16, kVectors = kSources / kWidth;

// The nodes, such that each run of kSources is as a rule the neighbourhood of its first.
std::vector<int32_t> grouped_nodes(const Graph& graph) {
  std::vector<int32_t> nodes;
  std::vector<bool> is_taken(graph.rows);
  const auto take = [&](int32_t node) {
    if (!is_taken[node]) is_taken[node] = true, nodes.push_back(node);
  };
  for (Index seed = 0; seed < graph.rows; ++seed) {
    size_t next = nodes.size();
    const size_t full = (next / kSources + 1) * kSources;
    for (take(seed); next < nodes.size(); ++next)
      for (Index k = graph.starts[nodes[next]]; k < graph.starts[nodes[next] + 1] && nodes.size() < full; ++k)
        take(graph.indices[k]);
  }
  return nodes;
}

// All the nodes, nearest first. Those that the source does not reach are last.
std::vector<int32_t> order_from(const Graph& graph, int32_t source) {
  using Entry = std::pair<double, int32_t>;
  std::vector<double> distances(graph.rows, kInfinity<double>);
  std::vector<int32_t> order;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
  for (waiting.emplace(distances[source] = 0, source); !waiting.empty();) {
    const auto [distance, node] = waiting.top();
    waiting.pop();
    if (distance > distances[node]) continue;
    order.push_back(node);
    for (Index k = graph.starts[node]; k < graph.starts[node + 1]; ++k)
      if (const double through = distance + graph.values[k]; through < distances[graph.indices[k]])
        waiting.emplace(distances[graph.indices[k]] = through, graph.indices[k]);
  }
  for (Index node = 0; node < graph.rows; ++node)
    if (distances[node] == kInfinity<double>) order.push_back(node);
  return order;
}

// Gives a node the best that its neighbours offer, and returns whether that was a gain.
UXL_INLINE bool relax(const Graph& graph, Index node, double* distances) {
  Vec<double> best[kVectors];
  UXL_UNROLL for (int v = 0; v < kVectors; ++v) best[v] = splat(kInfinity<double>);
  for (Index k = graph.starts[node]; k < graph.starts[node + 1]; ++k) {
    const double* other = distances + graph.indices[k] * kSources;
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) best[v] =
        min(best[v], load(other + v * kWidth) + graph.values[k]);
  }
  unsigned no_better = ~0u;
  UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
    double* own = distances + node * kSources + v * kWidth;
    no_better &= lanes_at_least(best[v], load(own));
    store(own, min(load(own), best[v]));
  }
  return no_better != (1u << kWidth) - 1;
}

// Each edge is listed at both of its ends. A path's length is summed from its source, as in Dijkstra's
// method.
void shortest_paths(In<double> lengths, In<int32_t> indices, In<int32_t> starts, Out<double, 2> out,
                    int threads) {
  const Index nodes = out.shape(0);
  const Graph graph = compressed(lengths, indices, starts, nodes);
  require_shape(out, "out", graph.rows, graph.rows);
  require(std::all_of(graph.values, graph.values + graph.entries(), [](double each) { return each >= 0; }),
          "a length is negative or NaN");
  Team team(threads);
  const std::vector<int32_t> sources = grouped_nodes(graph);
  Scratch<double> scratch(team, nodes * kSources);
  team.for_ranges(nodes, kSources, [&](Index begin, Index end, int slot) {
    double* const distances = scratch[slot];
    std::fill_n(distances, nodes * kSources, kInfinity<double>);
    for (Index i = begin; i < end; ++i) distances[sources[i] * kSources + i - begin] = 0;
    const std::vector<int32_t> order = order_from(graph, sources[begin]);
    std::vector<uint8_t> is_stale(nodes, true);
    for (bool has_changed = true; std::exchange(has_changed, false); team.checkpoint())
      for (const int32_t node : order) {
        if (!std::exchange(is_stale[node], false) || !relax(graph, node, distances)) continue;
        has_changed = true;
        for (Index k = graph.starts[node]; k < graph.starts[node + 1]; ++k) is_stale[graph.indices[k]] = true;
      }
    for (Index i = begin; i < end; ++i)
      for (Index node = 0; node < nodes; ++node)
        out.data()[sources[i] * nodes + node] = distances[node * kSources + i - begin];
  });
}

const Binding binding([](nb::module_& module) { define(module, "shortest_paths", shortest_paths); });

}  // namespace
}  // namespace uxl
