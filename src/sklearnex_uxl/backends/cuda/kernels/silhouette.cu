// Each row's total distance to its own cluster, and its least mean distance to another.
// The others lie cluster after cluster, and each cluster starts a panel.
#include "panels.cuh"

// `labels`, the norms and the results fill whole panels. The norms are read only beside products.
TILE_KERNEL cluster_distances(Tasks tasks, Panels X, const double* norms, const int* labels, Panels clustered,
                              const double* their_norms, const Index* sizes, Index clusters,
                              double* own_totals, double* nearest) {
  const Index own = tasks.own();
  if (own >= tasks.last) return;
  // Sharer i looks after own row i.
  const Index row = own_row(own, lane() % kSharers);
  double closest = infinity();
  for (Index cluster = 0, panel = 0; cluster < clusters; ++cluster) {
    double totals[kOwn] = {};
    for (int left = int(sizes[cluster]); left > 0; left -= kWarp, ++panel) {
      const Tile tile(X, own, clustered, panel);
      UNROLL for (int j = 0; j < kOthers; ++j) {
        const bool is_present = other_row(0, j) < left;
        UNROLL for (int i = 0; i < kOwn; ++i) {
          double sum = tile.sums[i][j];
          if constexpr (kNorm == kProducts)
            sum = fma(-2.0, sum, norms[own_row(own, i)] + their_norms[other_row(panel, j)]);
          const bool counts = is_present && sum > 0;
          const double distance = root(counts ? sum : 1.0);  // the root of zero takes a slow path
          totals[i] += counts ? distance : 0;
        }
      }
    }
    double total = 0;
    UNROLL for (int i = 0; i < kOwn; ++i) {
      const double sum = warp_sum<kSharers>(totals[i]);
      if (lane() % kSharers == i) total = sum;
    }
    if (labels[row] == cluster)
      own_totals[row] = total;
    else
      closest = least(closest, total / sizes[cluster]);
  }
  nearest[row] = closest;
}
