// HDBSCAN on all pairs: each row's distance to its k-th nearest, and Prim's algorithm on mutual reachability.
// Prim's steps follow each other, so one launch takes thousands, and its blocks elect the next row.
#include "group.cuh"
#include "heap.cuh"
#include "panels.cuh"

// Each task has 32 heaps of `k` sums. `core` has room for whole panels.
TILE_KERNEL core_distances(Tasks tasks, Panels X, Index k, double* heaps, double* core) {
  const Index own = tasks.own();
  if (own >= tasks.last) return;
  for (Index at = lane(); at < kWarp * k; at += kWarp) heaps[own * kWarp * k + at] = infinity();
  __syncwarp();
  double bounds[kOwn];
  UNROLL for (int i = 0; i < kOwn; ++i) bounds[i] = infinity();
  const unsigned earlier_sharers = lower_lanes() >> lane() / kSharers * kSharers
                                                        << lane() / kSharers * kSharers;
  for (int turn = 0, panel = int(own); turn < X.count(); ++turn, panel = (panel + 1) % X.count()) {
    const Tile tile(X, own, X, panel);
    UNROLL for (int i = 0; i < kOwn; ++i) {
      double* const heap = heaps + own_row(own, i) * k;
      const double* const sums = tile.sums[i];
      if (!__any_sync(kAllLanes, least(least(sums[0], sums[1]), least(sums[2], sums[3])) < bounds[i]))
        continue;
      UNROLL for (int j = 0; j < kOthers; ++j) {
        bool waits = other_row(panel, j) < X.rows;
        for (unsigned waiting; (waiting = __ballot_sync(kAllLanes, waits &= sums[j] < bounds[i]));) {
          if (waits && !(waiting & earlier_sharers))
            replace_top(heap, nullptr, int(k), sums[j], 0), waits = false;
          __syncwarp();
          bounds[i] = heap[0];
          __syncwarp();
        }
      }
    }
  }
  UNROLL for (int i = 0; i < kOwn; ++i) {
    if (is_first_sharer()) core[own_row(own, i)] = root(bounds[i]);
  }
}

constexpr int kPrimThreads = 256;
constexpr double kJoined = -1;

// Rows join from turn `first` to `last`. `reach` starts infinite, and `joined[0]` is the first row.
// A row's cost and source stay in `costs` and `sources`.
KERNEL __launch_bounds__(kPrimThreads)
    prim(Panels X, const double* __restrict__ core, double alpha, Index first, Index last, double* reach,
         double* costs, Index* sources, Index* joined, Bits* mail) {
  Group group(mail, gridDim.x);
  Index newest = joined[first - 1];
  for (Index turn = first; turn < last; ++turn) {
    const Real* __restrict__ const point = X.row(newest);
    const double own_core = core[newest];
    Bid best{};
    for (Index row = group.thread(); row < X.rows; row += group.threads()) {
      double known = reach[row];
      if (row == newest) costs[row] = known, known = reach[row] = kJoined;
      if (known == kJoined) continue;
      if (core[row] < known) {
        const Real* __restrict__ const other = X.row(row);
        double sum = 0;
        _Pragma("unroll 32") for (int c = 0; c < int(X.cols); ++c) {
          sum = accumulate(sum, __ldg(point + c * kWarp), __ldg(other + c * kWarp));
        }
        const double distance = alpha == 1 ? root(sum) : root(sum) / alpha;
        const double cost = greatest(greatest(own_core, core[row]), distance);
        if (cost < known) known = reach[row] = cost, sources[row] = newest;
      }
      if (const Bits key = ~ordered_bits(known); key > best.key) best = {key, ~unsigned(row), 0};
    }
    newest = ~group.elect(best).tie;
    if (group.thread() == 0) joined[turn] = newest;
  }
  if (group.thread() == newest % group.threads()) costs[newest] = reach[newest];
}
