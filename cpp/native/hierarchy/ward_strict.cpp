// Ward's method in memory that grows with the rows: SciPy's nearest-neighbour chain, on centroids.
// Each cluster lists a few near ones, and has a floor under all the rest, which no merge can break.
#include <numeric>

#include "hierarchy/centroids.hpp"
#include "hierarchy/dendrogram.hpp"

namespace uxl {
namespace {

constexpr size_t kMostListed = 40;
constexpr double kFloorMargin = 1 - 1e-9, kPoorEstimate = 1e-10;

class Ward {
 public:
  Ward(Team& team, const Matrix<double>& X, const double* origin, double scale, const int64_t* twins)
      : team_(team),
        rows_(X.rows),
        cols_(X.cols),
        scale_(scale),
        centroids_(team, X, origin, scale),
        tree_(team, X.data, X.rows, X.cols, twins),
        nodes_(rows_),
        owners_(rows_),
        marks_(rows_, -1),
        lists_(rows_),
        floors_(rows_) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    std::iota(owners_.begin(), owners_.end(), 0);
  }

  // Every row that is not listed is at least `distance` away.
  void list(Index row, const int64_t* near, Index count, double distance) {
    lists_[row].assign(near, near + count);
    floors_[row] = distance * scale_ * distance * scale_;
  }

  // Returns false once ties have cost more than `budget`.
  bool run(double* out, double cut, double budget) {
    std::vector<int32_t> chain;
    for (int32_t first = 0; Index(heights_.size()) + 1 < rows_;) {
      team_.checkpoint();
      while (!centroids_.size(first)) ++first;
      if (chain.empty()) chain.push_back(first);
      const int32_t x = chain.back(), before = chain.size() > 1 ? chain.end()[-2] : -1;
      // Rounding alone could lead the chain back to itself.
      if (!centroids_.size(x) || (before >= 0 && !centroids_.size(before)) || Index(chain.size()) > rows_)
        return false;
      const int32_t next = nearest(x, before);
      if (next < 0 || tree_.work > budget) return false;
      if (next != before) {
        chain.push_back(next);
        continue;
      }
      const int32_t gone = std::min(x, before), kept = std::max(x, before);
      out[3 * heights_.size()] = gone, out[3 * heights_.size() + 1] = kept;
      merge(gone, kept);
      chain.resize(chain.size() - 2), team_.advance("rows", rows_ - 1);
    }
    write_heights(out, cut * scale_ * cut * scale_);
    return true;
  }

 private:
  int32_t owner(int32_t cluster) {
    while (owners_[cluster] != cluster) cluster = owners_[cluster] = owners_[owners_[cluster]];
    return cluster;
  }

  // Measures the listed clusters, and keeps those that are under the floor. Returns a ceiling on the least.
  double measure_list(int32_t x) {
    found_.clear();
    marks_[x] = ++turn_;
    for (const int32_t listed : lists_[x])
      if (const int32_t y = owner(listed); std::exchange(marks_[y], turn_) != turn_)
        found_.push_back(centroids_.between(x, y));
    if (found_.size() > kMostListed) {
      std::ranges::nth_element(found_, found_.begin() + kMostListed, {}, &Estimate::low);
      floors_[x] = min(floors_[x], found_[kMostListed].low());
    }
    double ceiling = kInfinity<double>;
    lists_[x].clear();
    for (const Estimate& each : found_) {
      ceiling = min(ceiling, each.high());
      if (each.low() < floors_[x]) lists_[x].push_back(each.cluster);
    }
    return ceiling;
  }

  // Among equals, the cluster before it in the chain wins, and then the first.
  int32_t nearest(int32_t x, int32_t before) {
    if (before >= 0 && tree_.are_twins(nodes_[x], nodes_[before])) return before;
    double ceiling = measure_list(x);
    if (ceiling < floors_[x] * kFloorMargin) return settle(x, before, ceiling);
    const auto [level, least] = centroids_.scan(x);
    std::vector<int32_t>& list = lists_[x];
    list.clear();
    centroids_.for_each_up_to(level,
                              [&](int32_t y) { return list.push_back(y), list.size() < 4 * kMostListed; });
    floors_[x] = list.size() < 4 * kMostListed ? level : least;
    ceiling = min(ceiling, measure_list(x));
    if (ceiling < floors_[x] * kFloorMargin) return settle(x, before, ceiling);
    // More clusters tie than a list holds. No later one can beat a twin.
    found_.clear();
    centroids_.for_each_up_to(ceiling, [&](int32_t y) {
      found_.push_back(centroids_.between(x, y));
      ceiling = min(ceiling, found_.back().high()), tree_.work += cols_ / 4 + 8;
      return !tree_.are_twins(nodes_[x], nodes_[y]);
    });
    return settle(x, before, ceiling);
  }

  int32_t settle(int32_t x, int32_t before, double ceiling) {
    std::erase_if(found_, [&](const Estimate& each) { return each.low() > ceiling; });
    if (found_.size() == 1) return found_[0].cluster;
    std::pair<double, int32_t> best{kInfinity<double>, -2};
    for (const Estimate& each : found_)
      best = std::min(best, {tree_.distance(nodes_[x], nodes_[each.cluster]),
                             each.cluster == before ? -1 : each.cluster});
    return best.second == -1 ? before : best.second;
  }

  // The update is monotone in the third cluster's size, so its least is at one point or at very many.
  void merge(int32_t gone, int32_t kept) {
    Estimate height = centroids_.between(gone, kept);
    const double a = centroids_.size(gone), b = centroids_.size(kept), p = floors_[gone], q = floors_[kept];
    floors_[kept] = min(p + q - height.high(), ((a + 1) * p + (b + 1) * q - height.high()) / (a + b + 1));
    lists_[kept].insert(lists_[kept].end(), lists_[gone].begin(), lists_[gone].end());
    lists_[gone] = std::vector<int32_t>();
    owners_[gone] = kept;
    height.cluster = nodes_[kept] = tree_.join(nodes_[gone], nodes_[kept]);
    heights_.push_back(height);
    centroids_.merge(gone, kept);
  }

  // A height has SciPy's last bit wherever that decides the order of the merges, or their side of the cut.
  void write_heights(double* out, double cut) {
    std::ranges::sort(heights_, {}, &Estimate::low);
    double reached = -kInfinity<double>;
    for (size_t i = 0; i < heights_.size(); ++i) {
      const Estimate& own = heights_[i];
      const bool ties =
          own.low() <= reached || (i + 1 < heights_.size() && heights_[i + 1].low() <= own.high());
      const bool matters =
          ties || std::abs(own.value - cut) <= own.slack || own.slack >= kPoorEstimate * own.value;
      out[3 * (own.cluster - rows_) + 2] =
          matters ? tree_.height(own.cluster) : std::sqrt(own.value) / scale_;
      reached = max(reached, own.high());
    }
  }

  Team& team_;
  const Index rows_, cols_;
  const double scale_;
  Centroids centroids_;
  Dendrogram tree_;
  std::vector<int32_t> nodes_, owners_;
  std::vector<Index> marks_;
  Index turn_ = 0;
  std::vector<std::vector<int32_t>> lists_;
  std::vector<double> floors_;
  std::vector<Estimate> found_, heights_;
};

// `near` has each row's nearest rows, and `reach` its distance to the last. `merges` is as in `link_points`.
bool link_centroids(In<double, 2> X, In<double> origin, double scale, In<int64_t> twins, In<int64_t, 2> near,
                    In<double> reach, double cut, double budget, Out<double, 2> merges, int threads) {
  const Index rows = X.shape(0), cols = X.shape(1), k = near.shape(1);
  require(rows > 0 && rows <= INT32_MAX / 2 && cols > 0 && scale > 0, "X is empty, or too long");
  require_shape(origin, "origin", cols);
  require_shape(twins, "twins", rows);
  require_shape(near, "near", rows, k);
  require_shape(reach, "reach", rows);
  require_shape(merges, "merges", rows - 1, 3);
  require(all_below(twins.data(), rows, rows) && all_below(near.data(), rows * k, rows),
          "a row is out of range");
  Team team(threads);
  Ward ward(team, {X.data(), rows, cols, cols, 1}, origin.data(), scale, twins.data());
  for (Index row = 0; row < rows; ++row) ward.list(row, near.data() + row * k, k, reach(row));
  return ward.run(merges.data(), cut, budget);
}

const Binding binding([](nb::module_& module) { define(module, "link_centroids", link_centroids); });

}  // namespace
}  // namespace uxl
