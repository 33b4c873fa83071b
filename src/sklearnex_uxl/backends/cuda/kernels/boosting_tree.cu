// Grows a tree of histogram boosting, best first, in a launch whose blocks go through each split's stages
// together: part the rows, sum the smaller child's histograms, search both children, and choose the next
// node.
#include "boosting_exact.cuh"
#include "boosting_search.cuh"
#include "boosting_sums.cuh"

struct Waiting {
  double gain;
  Index node;
};

// `parent` is the node that is being split, or -1 before the root is searched, or this.
constexpr Index kWhole = -2;
struct Progress {
  Index nodes, waiting, parent;
};

// What bounds the sums in a bin. It is zeros at first, and the spans are again after each tree.
struct Bounds {
  Span spans[2];
  Bits fullest_bin;  // its rows, once a root has been searched
};

struct Workspace {
  Progress* progress;
  Bounds* bounds;
  Node* nodes;
  Waiting* heap;
  Split* found;      // by child and feature
  Sums* histograms;  // by leaf, feature and bin
  int* rows;         // a list for the nodes of even depth, and one for the others
  Derivatives* listed;
  int* left_counts;  // by block
  SortedTiles sorted;
};

class Grower {
 public:
  DEVICE Grower(const Table& table, const Rules& rules, const Workspace& work, const Derivatives* all,
                Bits* mail)
      : table_(table), rules_(rules), work_(work), all_(all), group_(mail, gridDim.x) {}

  DEVICE void sum_root(const Node& root) {
    Span spans[2] = {};
    for (Index row = thread_number(); row < table_.training_rows; row += group_.threads())
      spans[0].include(all_[row].gradient), spans[1].include(all_[row].hessian);
    spans[0].merge_into(work_.bounds->spans), spans[1].merge_into(work_.bounds->spans + 1);
    clear(root), group_.synchronise(), sum(root);
  }

  // The root has its sums and its histograms.
  DEVICE void grow(Index most_splits) {
    for (Index splits = 0; splits < most_splits; ++splits) {
      const Index parent = work_.progress->parent;
      if (parent == kWhole) return;
      const Index first = parent < 0 ? 0 : work_.nodes[parent].children;
      const Node* const nodes = work_.nodes + first;
      const int count = parent < 0 ? 1 : 2;
      if (parent >= 0) {
        const Node& smaller = nodes[nodes[0].sums.count >= nodes[1].sums.count];
        clear(smaller), part_rows(work_.nodes[parent], nodes[0]), sum(smaller);
        group_.synchronise();
      }
      for (int task = blockIdx.x; task < count * table_.width; task += gridDim.x) search(nodes, count, task);
      group_.synchronise();
      if (blockIdx.x == 0) choose(first, count);
      group_.synchronise();
    }
  }

 private:
  DEVICE Index list_start(const Node& node) const {
    return node.depth % 2 * table_.training_rows + node.start;
  }
  DEVICE const int* rows_of(const Node& node) const {
    return node.depth ? work_.rows + list_start(node) : nullptr;
  }
  DEVICE const Derivatives* derivatives_of(const Node& node) const {
    return node.depth ? work_.listed + list_start(node) : all_;
  }
  DEVICE Sums* histogram(const Node& node, int feature) const {
    return work_.histograms + (node.histogram * table_.width + feature) * kMostBins;
  }
  DEVICE bool may_split(const Node& node) const {
    return node.sums.count >= 2 * rules_.min_leaf &&
           (node.depth || !(node.sums.hessian < rules_.min_hessian));
  }

  DEVICE void clear(const Node& node) const {
    for (Index at = thread_number(); at < table_.width * kMostBins; at += group_.threads())
      histogram(node, 0)[at] = {};
  }

  // Its histograms are clear.
  DEVICE void sum(const Node& node) {
    const Bounds bounds = *work_.bounds;
    const Index rows = node.sums.count,
                most = bounds.fullest_bin ? least(rows, Index(bounds.fullest_bin)) : rows;
    if (!bounds.spans[0].adds_exactly(most) || !bounds.spans[1].adds_exactly(most)) return sum_in_order(node);
    const Index chunks = ceil_div(rows, kThreads);
    share(table_.width, chunks, [&](int feature, int first, int last) {
      const int end = int(least(Index(last) * kThreads, rows));
      add_exactly(table_.column(feature), rows_of(node), derivatives_of(node), first * kThreads, end,
                  bounds.spans, histogram(node, feature));
    });
  }

  // Gives each block an equal share of a table's cells, as runs within its rows: visit(row, first, last).
  template <class Visit>
  DEVICE static void share(Index rows, Index columns, Visit visit) {
    const Index end = rows * columns * (blockIdx.x + 1) / gridDim.x;
    for (Index at = rows * columns * blockIdx.x / gridDim.x, count; at < end; at += count) {
      count = least(end - at, columns - at % columns);
      visit(int(at / columns), int(at % columns), int(at % columns + count));
    }
  }

  DEVICE void sum_in_order(const Node& node) {
    const Sequence sequence(node.sums.count, rules_.in_two_sums);
    const int width = int(table_.width);
    share(sequence.tiles, width, [&](int tile, int first, int last) {
      sort_tile(table_, rows_of(node), derivatives_of(node), sequence, tile, first, last, work_.sorted);
    });
    group_.synchronise();
    // A block's warps take neighbouring bins, whose rows share cache lines. The first bins of the features,
    // which have most of the rows where there are few values, go to different blocks.
    for (int task = blockIdx.x; task < width * (kMostBins / kWarps); task += gridDim.x) {
      const int feature = task % width, bin = task / width * kWarps + warp();
      if (const int next = task + gridDim.x; next < width * (kMostBins / kWarps) && lane() < sequence.tiles)
        prefetch(ends_of(work_.sorted, sequence, next % width, lane()) + next / width * kWarps);
      const bool is_there = bin < table_.features[feature].bins || bin == table_.missing_bin;
      const Sums sums = is_there ? sum_bin(work_.sorted, sequence, feature, bin) : Sums{};
      if (lane() == 0) histogram(node, feature)[bin] = sums;
    }
  }

  // Lists each child's rows, in their order. A block takes one run of them, and a thread four at a time.
  DEVICE void part_rows(const Node& node, const Node& left) {
    constexpr int kEach = 4;
    const int count = int(node.sums.count), lefts = int(left.sums.count);
    const int run = ceil_div(ceil_div(count, gridDim.x), kEach * kThreads) * kEach * kThreads;
    const int begin = int(least(Index(blockIdx.x) * run, Index(count))), end = least(begin + run, count);
    const int* const rows = rows_of(node);
    const auto sides = [&](int first) {
      int bits = 0;
      UNROLL for (int k = 0; k < kEach; ++k) {
        const int at = least(first + k, end - 1);
        bits |= (table_.goes_left(node.split, rows ? rows[at] : at) && first + k < end) << k;
      }
      return bits;
    };
    int own = 0;
    for (int first = begin + kEach * threadIdx.x; first < end; first += kEach * kThreads)
      own += __popc(sides(first));
    own = block_sums(own).total;
    if (threadIdx.x == 0) work_.left_counts[blockIdx.x] = own;
    group_.synchronise();
    int before = 0;
    for (int block = threadIdx.x; block < blockIdx.x; block += kThreads) before += work_.left_counts[block];
    before = block_sums(before).total;
    const Index out = list_start(left);
    const Derivatives* const derivatives = derivatives_of(node);
    for (int top = begin; top < end; top += kEach * kThreads) {
      const int first = top + kEach * threadIdx.x, bits = sides(first);
      const BlockSums<int> sums = block_sums(int(__popc(bits)));
      UNROLL for (int k = 0; k < kEach; ++k) {
        const int at = first + k, earlier = before + sums.before + __popc(bits & ((1 << k) - 1));
        const Index to = out + (bits >> k & 1 ? earlier : lefts + at - earlier);
        if (at < end) work_.rows[to] = rows ? rows[at] : at, work_.listed[to] = derivatives[at];
      }
      before += sums.total;
    }
    group_.synchronise();
  }

  // The larger child has its parent's histograms, from which its sibling's are taken here.
  DEVICE void search(const Node* nodes, int count, int task) {
    const int side = task / table_.width, feature = task % table_.width;
    if (!may_split(nodes[side])) return;
    Sums& kept = histogram(nodes[side], feature)[threadIdx.x];
    Sums own = kept;
    if (count == 1 && own.count > work_.bounds->fullest_bin)
      atomicMax(&work_.bounds->fullest_bin, Bits(own.count));
    if (count == 2 && side != (nodes[0].sums.count >= nodes[1].sums.count))
      kept = own = own - histogram(nodes[1 - side], feature)[threadIdx.x];
    const Split best = Search(table_, rules_, nodes[side], feature, own).best();
    if (threadIdx.x == 0) work_.found[task] = best;
  }

  // A warp finds each new node's best feature. One thread then splits waiting nodes, until one needs a
  // search.
  DEVICE void choose(Index first, int count) {
    if (Node& node = work_.nodes[first + least(warp(), count - 1)]; warp() < count && may_split(node)) {
      const Split* const found = work_.found + warp() * table_.width;
      Bid best{};
      for (int feature = lane(); feature < table_.width; feature += kWarp)
        if (const Bits key = ordered_bits(found[feature].gain); key > best.key)
          best = {key, ~unsigned(feature), 0};
      if (lane() == winning_lane(best.key, best.tie)) node.split = found[~best.tie];
    }
    __syncthreads();
    if (threadIdx.x) return;
    Progress progress = *work_.progress;
    for (Index id = first; id < first + count; ++id)
      if (const double gain = work_.nodes[id].split.gain; gain > 0) raise(progress.waiting++, {gain, id});
    for (progress.parent = kWhole;
         progress.parent == kWhole && progress.waiting && progress.nodes / 2 + 1 < rules_.max_leaves;) {
      const Index id = pop(--progress.waiting);
      const bool has_children_to_split = divide(id, progress.nodes);
      if ((progress.nodes += 2) / 2 + 1 < rules_.max_leaves && has_children_to_split) progress.parent = id;
    }
    *work_.progress = progress;
  }

  // Makes a node's children, and returns whether either may split.
  DEVICE bool divide(Index id, Index children) {
    const Node node = work_.nodes[id];
    const Feature feature = table_.features[node.split.feature];
    work_.nodes[id].children = children;
    if (!feature.has_missing)
      work_.nodes[id].split.missing_left = 2 * node.split.left.count > node.sums.count;
    const auto child = [&](const Sums& sums, Index start) {
      return Node{sums,       value_of(sums, node, rules_.l2),
                  node.lower, node.upper,
                  start,      node.depth + 1,
                  0,          node.histogram,
                  {-1}};
    };
    Node left = child(node.split.left, node.start),
         right = child(node.sums - left.sums, node.start + left.sums.count);
    if (left.sums.count >= right.sums.count)
      right.histogram = children / 2 + 1;
    else
      left.histogram = children / 2 + 1;
    const double middle = (left.value + right.value) / 2;
    if (feature.monotonic > 0) left.upper = right.lower = middle;
    if (feature.monotonic < 0) left.lower = right.upper = middle;
    work_.nodes[children] = left, work_.nodes[children + 1] = right;
    return left.depth < rules_.max_depth && (may_split(left) || may_split(right));
  }

  // The heap's moves are those of Python's heapq, since they decide among equal gains.
  DEVICE void raise(Index hole, Waiting entry) {
    for (; hole > 0 && entry.gain > work_.heap[(hole - 1) / 2].gain; hole = (hole - 1) / 2)
      work_.heap[hole] = work_.heap[(hole - 1) / 2];
    work_.heap[hole] = entry;
  }

  DEVICE Index pop(Index remaining) {
    const Waiting best = work_.heap[0], last = work_.heap[remaining];
    Index hole = 0;
    for (Index child; (child = 2 * hole + 1) < remaining; hole = child) {
      child += child + 1 < remaining && !(work_.heap[child].gain > work_.heap[child + 1].gain);
      work_.heap[hole] = work_.heap[child];
    }
    if (remaining) raise(hole, last);
    return best.node;
  }

  const Table& table_;
  const Rules& rules_;
  const Workspace& work_;
  const Derivatives* const all_;
  Group group_;
};

DEVICE Node root_of(const Table& table, double gradient, double hessian) {
  return {{gradient, hessian, table.training_rows}, 0, -infinity(), infinity(), 0, 0, 0, 0, {-1}};
}

KERNEL __launch_bounds__(kThreads, 2)
    sum_root(Table table, Rules rules, Workspace work, const Derivatives* derivatives, Bits* mail) {
  Grower(table, rules, work, derivatives, mail).sum_root(root_of(table, 0, 0));
}

KERNEL set_root(Table table, Workspace work, double gradient, double hessian) {
  if (thread_number() == 0) work.nodes[0] = root_of(table, gradient, hessian), *work.progress = {1, 0, -1};
}

KERNEL __launch_bounds__(kThreads, 2) grow(Table table, Rules rules, Workspace work,
                                           const Derivatives* derivatives, Index most_splits, Bits* mail) {
  Grower(table, rules, work, derivatives, mail).grow(most_splits);
}

// Once the tree is whole, for the training rows and the validation rows alike. Stock shrinks a value first.
KERNEL add_leaves(Table table, Workspace work, double shrinkage, double* predictions) {
  const Index row = thread_number();
  if (row >= table.rows || work.progress->parent != kWhole) return;
  if (row == 0) work.bounds->spans[0] = work.bounds->spans[1] = {};
  const Node *const nodes = work.nodes, *node = nodes;
  while (node->children) node = nodes + node->children + !table.goes_left(node->split, row);
  predictions[row] += node->value * shrinkage;
}
