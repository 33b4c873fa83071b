// Each row's total distance to its own cluster, and its least mean distance to another, from each pair once.
// Rows are sorted by cluster and cut into blocks, which meet in the rounds of a tournament, two to a task.
#include "pairwise/sums.hpp"

namespace uxl {
namespace {

constexpr Index kRows = kPanel<double>, kWidth = kLanes<double>, kMostBlocks = 64, kGroupRows = 128;

// A cluster that lies in several blocks has a running total for each row. The others need none.
class Totals {
 public:
  Totals(const In<int64_t>& starts, Index rows, Index block_rows, double* own, double* nearest)
      : labels(rows), rows_(rows), starts_(starts.data()), own_(own), nearest_(nearest) {
    for (Index label = 0; label + 1 < Index(starts.size()); ++label) {
      require(starts_[label] < starts_[label + 1], "a cluster is empty");
      std::fill(labels.begin() + starts_[label], labels.begin() + starts_[label + 1], label);
      const bool is_split = starts_[label] / block_rows != (starts_[label + 1] - 1) / block_rows;
      places_.push_back(is_split ? Index(split_.size()) : -1);
      shares_.push_back(1.0 / (starts_[label + 1] - starts_[label]));
      if (is_split) split_.push_back(label);
    }
    running_.resize(split_.size() * rows);
    std::fill_n(nearest, rows, kInfinity<double>);
  }

  Index end_of(Index row) const { return starts_[labels[row] + 1]; }

  // Takes a row's total over all that one block holds of a cluster.
  void add(Index row, Index label, double total) {
    if (places_[label] >= 0)
      running_[places_[label] * rows_ + row] += total;
    else
      settle(row, label, total);
  }

  void finish() {
    for (const Index label : split_)
      for (Index row = 0; row < rows_; ++row) settle(row, label, running_[places_[label] * rows_ + row]);
  }

  std::vector<int32_t> labels;

 private:
  void settle(Index row, Index label, double total) {
    if (label == labels[row])
      own_[row] = total;
    else
      nearest_[row] = min(nearest_[row], total * shares_[label]);
  }

  const Index rows_;
  const int64_t* starts_;
  double *own_, *nearest_;
  std::vector<Index> places_, split_;
  std::vector<double> shares_, running_;
};

struct Meeting {
  const Matrix<double>& X;
  const double *panels, *norms;
  const Base base;
  Totals& totals;

  // The rows [first, last) go through panels, and [left, right) are listed. They are the same or apart.
  void run(Index first, Index last, Index left, Index right, double* across, Team& team) const {
    alignas(64) double values[kBand * kRows], down[kGroupRows];
    std::fill_n(across, (right - left) * kWidth, 0);
    const auto sums = sums_for<double>(base);
    for (Index top = first; top < last; top += kGroupRows) {
      team.checkpoint();
      std::fill_n(down, kGroupRows, 0);
      for (Index k = left; k < right; k += kBand) {
        const Index width = std::min(kBand, right - k);
        for (Index r = top; r < std::min(last, top + kGroupRows); r += kRows) {
          sums(X.row(k), width, X.cols, panels + r * X.cols, X.cols, values);
          apply_norms(base, norms + r, norms + k, width, values);
          if (base == Base::kSquares || base == Base::kExpansion)
            for (Index i = 0; i < width * kRows; i += kWidth) store(values + i, sqrt_lanes(load(values + i)));
          const Block<double> block{values, r, std::min(kRows, last - r), k, width};
          add_down(block, right, down + r - top);
          if (first != left) add_across(block, last, across + (k - left) * kWidth);
        }
      }
    }
  }

  // For the panel's rows, over the listed ones.
  void add_down(const Block<double>& block, Index right, double* running) const {
    for (Index k = 0; k < block.width;) {
      const Index label = totals.labels[block.left + k];
      const Index end = std::min(totals.end_of(block.left + k), right) - block.left;
      Vec<double> sums[kPanelVectors];
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[v] = load(running + v * kWidth);
      for (; k < std::min(end, block.width); ++k) {
        UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[v] +=
            load(block.values + k * kRows + v * kWidth);
      }
      UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) store(running + v * kWidth, sums[v]);
      if (k < end) return;
      for (Index lane = 0; lane < block.count; ++lane)
        totals.add(block.first + lane, label, std::exchange(running[lane], 0));
    }
  }

  // For the listed rows, over the panel's. Each keeps a vector until the cluster ends.
  void add_across(const Block<double>& block, Index last, double* running) const {
    for (Index lane = 0; lane < block.count;) {
      const Index label = totals.labels[block.first + lane];
      const Index end = std::min(totals.end_of(block.first + lane), last) - block.first;
      double mask[kRows];
      for (Index i = 0; i < kRows; ++i) mask[i] = i >= lane && i < end;
      for (Index k = 0; k < block.width; ++k) {
        Vec<double> sum = load(running + k * kWidth);
        UXL_UNROLL for (Index i = 0; i < kRows; i += kWidth) sum +=
            load(block.values + k * kRows + i) * load(mask + i);
        if (end <= kRows) totals.add(block.left + k, label, sum_lanes(sum)), sum = Vec<double>{};
        store(running + k * kWidth, sum);
      }
      lane = end;
    }
  }
};

// Cluster c has the rows from starts[c] to starts[c + 1]. The roots of squared distances are taken.
void cluster_distances(In<double, 2> X_array, In<int64_t> starts, int base, Out<double> own,
                       Out<double> nearest, int threads) {
  const Index rows = X_array.shape(0), cols = X_array.shape(1);
  require(rows > 0 && rows <= INT32_MAX && cols > 0, "X is empty, or too long");
  require(base >= int(Base::kExpansion) && base < int(Base::kCount), "there is no such distance");
  require_offsets(starts, rows);
  require(starts(starts.size() - 1) == rows, "the clusters leave rows out");
  require_shape(own, "own", rows);
  require_shape(nearest, "nearest", rows);
  const Matrix<double> X{X_array.data(), rows, cols, cols, 1};
  const Index block_rows = round_up(ceil_div(rows, kMostBlocks), kGroupRows),
              blocks = ceil_div(rows, block_rows);
  Totals totals(starts, rows, block_rows, own.data(), nearest.data());
  Team team(threads);
  const Buffer<double> panels(round_up(rows, kRows) * cols), norms(round_up(rows, kRows));
  team.for_ranges(rows, grain_for(4 * cols, kRows), [&](Index begin, Index end, int) {
    for (Index r = begin; r < end; r += kRows) {
      pack_panel<double>(X, r, std::min(kRows, rows - r), nullptr, &panels[r * cols]);
      squared_norms_panel(&panels[r * cols], cols, &norms[r]);
    }
  });
  const Meeting meeting{X, panels.data(), norms.data(), Base(base), totals};
  Scratch<double> across(team, block_rows * kWidth);
  for (Index round = 0; round < blocks; ++round) {
    team.for_each(blocks, [&](Index a, int slot) {
      const Index b = (round + blocks - a) % blocks;
      if (a > b) return;
      meeting.run(a * block_rows, std::min(rows, (a + 1) * block_rows), b * block_rows,
                  std::min(rows, (b + 1) * block_rows), across[slot], team);
    });
  }
  totals.finish();
}

const Binding binding([](nb::module_& module) { define(module, "cluster_distances", cluster_distances); });

}  // namespace
}  // namespace uxl
