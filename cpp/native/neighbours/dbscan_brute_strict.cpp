// DBSCAN by brute force, with no neighbour lists. Rows leave the count once they weigh enough, each core
// row then meets the core rows before it, and the other rows meet all core rows.
#include "neighbours/components.hpp"
#include "neighbours/scan.hpp"

namespace uxl {
namespace {

// Calls take(query's row, row) for the pairs within the limit that wanted(query's row, row) asks for.
template <class Wanted, class Take>
class PairScan : public Scan {
 public:
  PairScan(const Space& space, RowList queries, double limit, Wanted wanted, Take take)
      : Scan(space, queries, limit), wanted_(wanted), take_(take) {}

 private:
  void offer(Index query, int32_t row, double, double upper) override {
    if (wanted_(queries_[query], row) && confirm(query, row, upper)) take_(queries_[query], row);
  }

  Wanted wanted_;
  Take take_;
};

template <class Wanted, class Take>
void scan_pairs(Team& team, const Space& space, RowList queries, RowList rows, double radius, Wanted wanted,
                Take take) {
  team.for_ranges(
      queries.size(), space.block_size(team, queries.size(), 0), [&](Index begin, Index end, int) {
        PairScan(space, queries.subspan(begin, end - begin), space.norm.reduce(radius), wanted, take)
            .run(team, rows);
      });
}

void brute_weight_within(AnyFloats X, In<double> origin, double p, In<double> weights, double radius,
                         double enough, Out<double> totals, int threads) {
  const Space space(X, X, origin, p);
  const Index rows = space.X.rows;
  const double* weight = optional_weights(weights, rows);
  require_shape(totals, "totals", rows);
  require(radius >= 0, "the radius must not be negative");
  double* total = totals.data();
  Team team(threads);
  std::fill_n(total, rows, 0);
  std::vector<int32_t> light = row_range(0, rows);
  for (Index begin = 0, end; begin < rows; begin = end) {
    end = std::min(rows, begin + std::max<Index>(512, begin / 2));
    scan_pairs(
        team, space, light, row_range(begin, end), radius,
        [&](int32_t a, int32_t) { return total[a] < enough; },
        [&](int32_t a, int32_t b) { total[a] += weight ? weight[b] : 1; });
    std::erase_if(light, [&](int32_t row) { return total[row] >= enough; });
  }
}

void brute_clusters(AnyFloats X, In<double> origin, double p, In<bool> core, double radius,
                    Out<int64_t> labels, int threads) {
  const Space space(X, X, origin, p);
  require_shape(core, "core", space.X.rows);
  require_shape(labels, "labels", space.X.rows);
  require(radius >= 0, "the radius must not be negative");
  int64_t* label = labels.data();
  Team team(threads);
  std::vector<int32_t> cores, others;
  for (Index row = 0; row < space.X.rows; ++row) (core.data()[row] ? cores : others).push_back(row);

  Components components(space.X.rows);
  const Index count = cores.size();
  // Short blocks waste little above the diagonal, and the longest scans start first.
  team.for_ranges(count, space.block_size(team, count / 4, 0), [&](Index begin, Index end, int) {
    PairScan(
        space, RowList(cores).subspan(count - end, end - begin), space.norm.reduce(radius),
        [&](int32_t a, int32_t b) { return !components.joined(a, b); },
        [&](int32_t a, int32_t b) { components.join(a, b); })
        .run(team, RowList(cores).first(count - begin));
  });
  components.label(core.data(), [](Index row) { return row; }, label);
  scan_pairs(
      team, space, others, cores, radius,
      [&](int32_t a, int32_t b) { return label[a] < 0 || label[b] < label[a]; },
      [&](int32_t a, int32_t b) { label[a] = label[b]; });
}

const Binding binding([](nb::module_& module) {
  define(module, "brute_weight_within", brute_weight_within);
  define(module, "brute_clusters", brute_clusters);
});

}  // namespace
}  // namespace uxl
