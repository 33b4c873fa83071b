// The nearest rows in a kd-tree, with a warp for each query and a lane for each row of a leaf.
// Nodes and rows are met in scikit-learn's order, so the same rows win ties.
#include "heap.cuh"
#include "norm.cuh"

// `Tree` of operations/neighbours.py.
struct Tree {
  Matrix X;
  const Index* order;
  const double *lower, *upper;
  Index nodes;
};

struct Node {
  int id, begin, end;
  double gap;  // from the query to its box
};

// A list is sorted, unless it is marked as `tied`. Then it is left as its heap lies.
DEVICE void write_list(const double* heap, const Index* heap_rows, int k, double* sums, Index* rows,
                       Byte* tied) {
  bool has_tie = false;
  for (int at = lane(); at < k; at += kWarp) {
    int below = 0, equal = 0;
    for (int other = 0; other < k; ++other) below += heap[other] < heap[at], equal += heap[other] == heap[at];
    if (equal == 1) sums[below] = heap[at], rows[below] = heap_rows[at];
    has_tie |= equal != 1;
  }
  has_tie = __any_sync(kAllLanes, has_tie);
  __syncwarp();
  for (int at = lane(); has_tie && at < k; at += kWarp) sums[at] = heap[at], rows[at] = heap_rows[at];
  if (lane() == 0) *tied = has_tie;
}

// As in neighbours.py.
constexpr int kMostNeighbours = 256, kMostColumns = 64, kMostLevels = 32;

KERNEL __launch_bounds__(4 * kWarp)
    nearest(Tasks tasks, Tree tree, Matrix queries, Index k, double* sums, Index* rows, Byte* tied) {
  __shared__ double heaps[4][kMostNeighbours], points[4][kMostColumns];
  __shared__ Index heaps_rows[4][kMostNeighbours];
  const Index query = tasks.own(), cols = queries.cols;
  if (query >= tasks.last) return;
  double *const heap = heaps[warp()], *const x = points[warp()];
  Index* const heap_rows = heaps_rows[warp()];
  for (int at = lane(); at < k; at += kWarp) heap[at] = infinity(), heap_rows[at] = 0;
  for (int c = lane(); c < cols; c += kWarp) x[c] = queries(query, c);
  __syncwarp();

  static_assert(kMostLevels == kWarp, "each lane holds one of the nodes that wait");
  Node node{0, 0, int(tree.X.rows), 0}, held{};
  double furthest = infinity();
  for (int waiting = 0;;) {
    if (node.gap < furthest && 2 * Index(node.id) + 1 < tree.nodes) {
      const Index child = 2 * Index(node.id) + 1 + lane() % 2;
      double gap = 0;
      _Pragma("unroll 4") for (int c = 0; c < cols; ++c) {
        const double outside =
            greatest(tree.lower[child * cols + c] - x[c], x[c] - tree.upper[child * cols + c]);
        gap = accumulate(gap, greatest(outside, 0.0), 0.0);
      }
      const int middle = node.begin + (node.end - node.begin) / 2;
      const Node left{2 * node.id + 1, node.begin, middle, __shfl_sync(kAllLanes, gap, 0)};
      const Node right{2 * node.id + 2, middle, node.end, __shfl_sync(kAllLanes, gap, 1)};
      node = right.gap < left.gap ? right : left;
      if (lane() == waiting++) held = right.gap < left.gap ? left : right;
      continue;
    }
    for (int first = node.begin, end = node.gap < furthest ? node.end : 0; first < end; first += kWarp) {
      const Index row = tree.order[least(first + lane(), end - 1)];
      double sum = 0;
      _Pragma("unroll 4") for (int c = 0; c < cols; ++c) sum = accumulate(sum, tree.X(row, c), x[c]);
      bool waits = first + lane() < end;
      for (unsigned nearer; (nearer = __ballot_sync(kAllLanes, waits &= sum < furthest));) {
        if (lane() == __ffs(nearer) - 1) replace_top(heap, heap_rows, int(k), sum, row), waits = false;
        __syncwarp();
        furthest = heap[0];
        __syncwarp();
      }
    }
    if (--waiting < 0) break;
    node = {__shfl_sync(kAllLanes, held.id, waiting), __shfl_sync(kAllLanes, held.begin, waiting),
            __shfl_sync(kAllLanes, held.end, waiting), __shfl_sync(kAllLanes, held.gap, waiting)};
  }
  write_list(heap, heap_rows, int(k), sums + query * k, rows + query * k, tied + query);
}
