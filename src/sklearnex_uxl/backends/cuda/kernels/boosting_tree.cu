// Grows a tree of histogram boosting, best first, in a launch whose blocks go through each split's stages
// together: part the rows, sum the smaller child's histograms, search both children, and choose the next
// node.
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

struct Workspace {
  Progress* progress;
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

  DEVICE void sum(const Node& node) {
    const Sequence sequence(node.sums.count, rules_.in_two_sums);
    const int width = int(table_.width);
    const Index pairs = Index(sequence.tiles) * width, end = pairs * (blockIdx.x + 1) / gridDim.x;
    for (Index at = pairs * blockIdx.x / gridDim.x, count; at < end; at += count) {
      const int tile = int(at / width), first = int(at % width);
      count = least(end - at, Index(width - first));
      sort_tile(table_, rows_of(node), derivatives_of(node), sequence, tile, first, first + int(count),
                work_.sorted);
    }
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

  // The root has its sums and its histograms.
  DEVICE void grow(Index most_splits) {
    for (Index splits = 0; splits < most_splits; ++splits) {
      const Index parent = work_.progress->parent;
      if (parent == kWhole) return;
      const Index first = parent < 0 ? 0 : work_.nodes[parent].children;
      const Node* const nodes = work_.nodes + first;
      const int count = parent < 0 ? 1 : 2;
      if (parent >= 0) {
        part_rows(work_.nodes[parent], nodes[0]);
        sum(nodes[nodes[0].sums.count >= nodes[1].sums.count]);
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
  Grower(table, rules, work, derivatives, mail).sum(root_of(table, 0, 0));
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
  const Node *const nodes = work.nodes, *node = nodes;
  while (node->children) node = nodes + node->children + !table.goes_left(node->split, row);
  predictions[row] += node->value * shrinkage;
}
