// DBSCAN's passes over all pairs, with no lists of neighbours. A warp takes a panel, and starts with the
// panels beside it, which on sorted rows hold its neighbours. Clusters are trees whose roots are their lowest
// rows.
#include "panels.cuh"

// A tile's sums decide all pairs but those between `surely` and `perhaps`, which are summed again in double.
// Between `inside` and `outside` stock's answer hangs on the boxes of its tree, so such a pair sets a mark.
struct Radius {
  double surely, inside, outside, perhaps;
  int* is_undecided;
};

__device__ __noinline__ double exact_sum(const Real* a, const Real* b, int cols) {
  constexpr bool kIsFused = kNorm == kFusedSquares;
  double sum = 0;
  for (int at = 0; at < cols * kWarp; at += kWarp) {
    const double gap = double(a[at]) - b[at];
    sum = kIsFused ? sum + gap * gap : accumulate(sum, gap, 0.0);
  }
  return sum;
}

// Bit kOthers * i + j says whether own row i is within the radius of other row j.
DEVICE unsigned within(const Panels& own, Index own_panel, const Panels& others, Index panel, Radius radius) {
  const Tile tile(own, own_panel, others, panel);
  const Real surely = Real(radius.surely), perhaps = Real(radius.perhaps);
  unsigned near = 0, doubtful = 0, present = 0;
  UNROLL for (int j = 0; j < kOthers; ++j) {
    present |= other_row(panel, j) < others.rows ? 0x11111111u << j : 0;
    UNROLL for (int i = 0; i < kOwn; ++i) {
      near |= unsigned(tile.sums[i][j] <= surely) << (kOthers * i + j);
      doubtful |= unsigned(tile.sums[i][j] <= perhaps) << (kOthers * i + j);
    }
  }
  for (doubtful &= present & ~near; doubtful; doubtful &= doubtful - 1) {
    const int bit = __ffs(doubtful) - 1;
    const Real *a = own.row(own_row(own_panel, bit / kOthers)),
               *b = others.row(other_row(panel, bit % kOthers));
    const double sum = exact_sum(a, b, int(own.cols));
    near |= unsigned(sum <= radius.inside) << bit;
    if (sum > radius.inside && sum <= radius.outside) *radius.is_undecided = 1;
  }
  return near & present;
}

// `weights` may be null, and `totals` has room for whole panels.
TILE_KERNEL weight_within(Tasks tasks, Panels X, const double* weights, Radius radius, double enough,
                          double* totals) {
  const Index own = tasks.own();
  if (own >= tasks.last) return;
  double sums[kOwn] = {};
  for (int turn = 0, panel = int(own); turn < X.count(); ++turn, panel = (panel + 1) % X.count()) {
    const unsigned near = within(X, own, X, panel, radius);
    UNROLL for (int j = 0; j < kOthers; ++j) {
      if (!(near & 0x11111111u << j)) continue;
      const double weight = weights ? weights[other_row(panel, j)] : 1;
      UNROLL for (int i = 0; i < kOwn; ++i) sums[i] += near >> (kOthers * i + j) & 1 ? weight : 0;
    }
    if (turn % 16 != 1) continue;
    bool is_done = true;
    UNROLL for (int i = 0; i < kOwn; ++i) {
      is_done &= (warp_sum<kSharers>(sums[i]) >= enough) | (own_row(own, i) >= X.rows);
    }
    if (__all_sync(kAllLanes, is_done)) break;
  }
  UNROLL for (int i = 0; i < kOwn; ++i) {
    const double total = warp_sum<kSharers>(sums[i]);
    if (is_first_sharer()) totals[own_row(own, i)] = total;
  }
}

// A row's parent is never above it, and only falls. It is set to the root on the way.
DEVICE int root_of(int* parents, int row) {
  const volatile int* const seen = parents;
  const int parent = seen[row];
  int top = parent;
  for (int above; (above = seen[top]) != top;) top = above;
  if (top != parent) atomicMin(parents + row, top);
  return top;
}

__device__ __noinline__ void unite(int* parents, int a, int b) {
  while ((a = root_of(parents, a)) != (b = root_of(parents, b)))
    if (atomicCAS(parents + greatest(a, b), greatest(a, b), least(a, b)) == greatest(a, b)) return;
}

// `parents` starts as each core row's own number. The tasks with most panels come first.
TILE_KERNEL link_cores(Tasks tasks, Panels cores, Radius radius, int* parents) {
  if (tasks.own() >= tasks.last) return;
  const Index own = cores.count() - 1 - tasks.own();
  const auto root_in = [&](Index panel) {
    return root_of(parents, int(least(panel * kWarp + lane(), cores.rows - 1)));
  };
  for (Index panel = own; panel >= 0; --panel) {
    const int own_root = root_in(own), other_root = root_in(panel),
              first = __shfl_sync(kAllLanes, own_root, 0);
    if (__all_sync(kAllLanes, own_root == first && other_root == first)) continue;
    const unsigned near = within(cores, own, cores, panel, radius);
    if (!__any_sync(kAllLanes, near)) continue;
    int others[kOthers];
    UNROLL for (int j = 0; j < kOthers; ++j) others[j] =
        __shfl_sync(kAllLanes, other_root, int(other_row(0, j)));
    UNROLL for (int i = 0; i < kOwn; ++i) {
      const int root = __shfl_sync(kAllLanes, own_root, int(own_row(0, i)));
      UNROLL for (int j = 0; j < kOthers; ++j) {
        if (near >> (kOthers * i + j) & 1 && root != others[j] && own_row(own, i) < cores.rows)
          unite(parents, root, others[j]);
      }
    }
  }
}

KERNEL flatten(int* parents, Index count) {
  if (thread_number() < count) root_of(parents, int(thread_number()));
}

// Each task is a panel of the other rows and one of `parts` of the cores. `lowest` starts above every root.
TILE_KERNEL join_borders(Tasks tasks, Panels X, Panels cores, Index parts, Radius radius, const int* roots,
                         int* lowest) {
  if (tasks.own() >= tasks.last) return;
  const Index own = tasks.own() % X.count(), part = tasks.own() / X.count();
  int best[kOwn];
  UNROLL for (int i = 0; i < kOwn; ++i) best[i] = int(cores.rows);
  for (Index panel = part * cores.count() / parts; panel < (part + 1) * cores.count() / parts; ++panel) {
    const unsigned near = within(X, own, cores, panel, radius);
    UNROLL for (int j = 0; j < kOthers; ++j) {
      if (!(near & 0x11111111u << j)) continue;
      const int root = roots[other_row(panel, j)];
      UNROLL for (int i = 0; i < kOwn; ++i) {
        if (near >> (kOthers * i + j) & 1) best[i] = least(best[i], root);
      }
    }
  }
  UNROLL for (int i = 0; i < kOwn; ++i) {
    if (best[i] < cores.rows && own_row(own, i) < X.rows) atomicMin(lowest + own_row(own, i), best[i]);
  }
}
