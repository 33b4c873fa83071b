// A nearest search by brute force that fills scikit-learn's heaps: rows are pushed in their order, and the
// screening skips only those that a heap would refuse. The outputs are [query][place in the heap].
#include "neighbours/heap.hpp"
#include "neighbours/scan.hpp"

namespace uxl {
namespace {

class HeapScan : public Scan {
 public:
  // `items` has room for k neighbours of each query.
  HeapScan(const Space& space, RowList queries, Neighbour* items, Index k, bool any_order)
      : Scan(space, queries, kInfinity<double>), items_(items), k_(k), any_order_(any_order) {
    allowance_ += 4 * k * std::bit_width(size_t(space.X.rows / k));
    if (items) Heap{items, k * Index(queries.size())}.clear();
  }

  // Gives a query's heap the distances that the other kernels would.
  void remeasure(Index query, const Heap& heap) {
    std::vector<int32_t> rows(k_);
    std::vector<double> reduced(k_);
    for (Index i = 0; i < k_; ++i) rows[i] = heap.items[i].row;
    measure(query, rows, reduced.data());
    for (Index i = 0; i < k_; ++i)
      if (heap.items[i].reduced < kInfinity<double>) heap.items[i].reduced = reduced[i];
  }

 private:
  void offer(Index query, int32_t row, double lower, double upper) override {
    const Heap heap{items_ + query * k_, k_};
    const bool known = lower == upper && (!any_order_ || lower == std::floor(lower));
    heap.push({known ? lower : any_order_ ? estimate_one(query, row) : measure_one(query, row), row});
    limits_[query] =
        heap.furthest() > 0 ? std::bit_cast<double>(std::bit_cast<int64_t>(heap.furthest()) - 1) : -1;
  }

  Neighbour* const items_;
  const Index k_;
  const bool any_order_;
};

// The rows from each of `starts` to the next fill a heap of their own, and those are then pushed in turn
// onto one more. With no `starts`, all rows go straight to that one. With `any_order`, Euclidean
// distances are compared as sums in an order of the kernel's choosing.
void brute_heaps(AnyFloats X, AnyFloats queries, In<double> origin, double p, In<int64_t> starts,
                 bool any_order, Out<double, 2> reduced, Out<int64_t, 2> rows, int threads) {
  constexpr Index kFewQueries = 64;
  const Space space(X, queries, origin, p);
  const Index count = space.queries.rows, k = rows.shape(1), parts = std::max<Index>(starts.size(), 1);
  require(k >= 1 && k <= space.X.rows, "k is out of range");
  require_shape(reduced, "reduced", count, k);
  require_shape(rows, "rows", count, k);
  any_order &= space.norm.euclidean();
  const bool merges = starts.size() > 0;
  std::vector<Index> edges(starts.data(), starts.data() + starts.size());
  edges.resize(parts), edges.push_back(space.X.rows);
  require(edges[0] == 0 && std::is_sorted(edges.begin(), edges.end()), "starts must rise from zero");

  Team team(threads);
  const std::vector<int32_t> all = row_range(0, std::max(space.X.rows, count));
  // So few queries make one block, which leaves the threads to the parts.
  const Index block = parts > 1 && count <= kFewQueries
                          ? kFewQueries
                          : space.block_size(team, count, parts * k * sizeof(Neighbour));
  team.for_ranges(count, block, [&](Index begin, Index end, int) {
    const Index size = (end - begin) * k;
    const Buffer<Neighbour> items(parts * size), merged(k);
    team.for_each(parts, [&](Index part, int) {
      HeapScan(space, RowList(all).subspan(begin, end - begin), items.data() + part * size, k, any_order)
          .run(team, RowList(all).subspan(edges[part], edges[part + 1] - edges[part]), k);
    });
    HeapScan last(space, RowList(all).subspan(begin, end - begin), nullptr, k, any_order);
    for (Index q = begin; q < end; ++q) {
      Neighbour* own = items.data() + (q - begin) * k;
      const Heap heap{merges ? merged.data() : own, k};
      if (merges) {
        heap.clear();
        for (Index part = 0; part < parts; ++part)
          for (Index i = 0; i < k; ++i) heap.push(own[part * size + i]);
      }
      if (any_order) last.remeasure(q - begin, heap);
      heap.write(reduced.data() + q * k, rows.data() + q * k);
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "brute_heaps", brute_heaps); });

}  // namespace
}  // namespace uxl
