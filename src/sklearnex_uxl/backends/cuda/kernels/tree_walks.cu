// Rows sent through trees, with a thread for each row. The nodes are scikit-learn's own records, unchanged.
// Results lie by column, and a row's values are added in the order of the trees.
#include "prelude.cuh"

// What was found, as bits. As in trees.py.
constexpr int kNaN = 1, kInfinite = 2, kDamage = 4;

// Tree t has the records from starts[t] to starts[t + 1], and likewise its sets of categories.
struct Trees {
  const Byte* records;
  const Index *starts, *set_starts;
  const unsigned *sets, *known;
  Index count, record_bytes, side_offset;
};

template <class T>
DEVICE T unaligned(const Byte* bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

DEVICE bool holds(const unsigned* sets, Index set, int member) {
  return sets[8 * set + member / 32] >> member % 32 & 1;
}

// A record starts with its children, its feature and its threshold. Values are rounded to float32.
DEVICE Index leaf_of(const Trees& trees, Index tree, const Matrix& X, Index row) {
  const Index count = trees.starts[tree + 1] - trees.starts[tree];
  for (Index node = 0, steps = 0; Bits(node) < Bits(count) && steps < count; ++steps) {
    const Byte* const record = trees.records + (trees.starts[tree] + node) * trees.record_bytes;
    const Index* const fields = reinterpret_cast<const Index*>(record);
    const Index left = fields[0], right = fields[1], feature = fields[2];
    if (left == -1) return node;
    if (Bits(feature) >= Bits(X.cols)) break;
    const double value = float(X(row, feature));
    node = (value == value ? value <= __longlong_as_double(fields[3]) : record[trees.side_offset]) ? left
                                                                                                   : right;
  }
  return -1;
}

KERNEL find_special_values(Matrix X, int* found) {
  if (thread_number() >= X.rows * X.cols) return;
  const double value = float(X(thread_number() / X.cols, thread_number() % X.cols));
  if (const int kind = value != value ? kNaN : is_finite(value) ? 0 : kInfinite; kind & ~*found)
    atomicOr(found, kind);
}

KERNEL leaves(Matrix X, Trees trees, Index first, Index* out, int* found) {
  const Index row = thread_number();
  for (Index tree = 0; row < X.rows && tree < trees.count; ++tree)
    if ((out[(first + tree) * X.rows + row] = leaf_of(trees, tree, X, row)) < 0) atomicOr(found, kDamage);
}

// A node has `width` values. The trees take turns over the columns, and the first here is number `first`.
KERNEL sums(Matrix X, Trees trees, Index first, const double* values, Index width, double scale,
            Index columns, double* out, int* found) {
  const Index row = thread_number();
  for (Index tree = 0, column = first * width % columns; row < X.rows && tree < trees.count; ++tree) {
    const Index leaf = leaf_of(trees, tree, X, row);
    if (leaf < 0) return void(atomicOr(found, kDamage));
    for (Index k = 0; k < width; ++k)
      out[column++ * X.rows + row] += scale * values[(trees.starts[tree] + leaf) * width + k];
    if (column == columns) column = 0;
  }
}

// What a walk needs of a BOOSTED_NODE. A leaf has no left child, and its value in the place of a threshold.
struct alignas(16) BoostedNode {
  double threshold;
  unsigned left, right;
  int feature, set;  // the set is negative unless the split is categorical
  int missing_left, is_leaf;
};

KERNEL align_boosted(const Byte* records, Index count, BoostedNode* nodes) {
  constexpr int kBytes = 56;
  if (thread_number() >= count) return;
  const Byte* const at = records + thread_number() * kBytes;
  const Index feature = unaligned<Index>(at + 12);
  const int set = at[51] ? int(least(unaligned<unsigned>(at + 52), ~0u / 2)) : -1;
  nodes[thread_number()] = {unaligned<double>(at[49] ? at : at + 20),
                            unaligned<unsigned>(at + 29),
                            unaligned<unsigned>(at + 33),
                            int(feature) == feature ? int(feature) : -1,
                            set,
                            at[28],
                            at[49]};
}

KERNEL boosted_sums(Matrix X, Trees trees, Index first, Index columns, double* out, int* found) {
  const Index row = thread_number();
  for (Index tree = 0, column = first % columns; row < X.rows && tree < trees.count; ++tree) {
    const BoostedNode* const nodes = reinterpret_cast<const BoostedNode*>(trees.records) + trees.starts[tree];
    const Index count = trees.starts[tree + 1] - trees.starts[tree];
    for (Index at = 0, steps = 0;; ++steps) {
      if (at >= count || steps >= count) return void(atomicOr(found, kDamage));
      const BoostedNode node = nodes[at];
      if (node.is_leaf) {
        out[column * X.rows + row] += node.threshold;
        break;
      }
      if (unsigned(node.feature) >= X.cols) return void(atomicOr(found, kDamage));
      const double value = X(row, node.feature);
      bool goes_left = value == value ? value <= node.threshold : node.missing_left;
      if (node.set >= 0 && value == value) {
        const Index set = trees.set_starts[tree] + node.set;
        // Stock's encoder gives only the codes that a set has room for.
        if (set >= trees.set_starts[tree + 1] || value >= 256) return void(atomicOr(found, kDamage));
        const bool is_known = value >= 0 && holds(trees.known, node.feature, int(value));
        goes_left = (value >= 0 && holds(trees.sets, set, int(value))) || (!is_known && node.missing_left);
      }
      at = goes_left ? node.left : node.right;
    }
    if (++column == columns) column = 0;
  }
}
