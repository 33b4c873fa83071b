// Sends binned rows through one tree. Every kind of split becomes the set of bins that go right, and a leaf
// leads to itself, so a group of rows takes its steps together and without a branch.
#include "histograms/table.hpp"
#include "runtime/module.hpp"
#include "trees/nodes.hpp"

namespace uxl::histograms {
namespace {

constexpr Index kWords = kMostBins / 32, kWalks = 16;

struct alignas(64) Step {
  uint32_t right_bins[kWords];
  const Step* children[2];
  Index offset;  // of its feature in a row
  double value;
};

void binned_values(Strided<uint8_t> X_array, In<uint8_t> bytes, In<uint32_t, 2> sets, Index missing_bin,
                   Out<double> out, int threads) {
  const Matrix<uint8_t> X = matrix(X_array);
  const Index count = bytes.size() / sizeof(trees::BoostedNode);
  require_shape(bytes, "nodes", count * sizeof(trees::BoostedNode));
  require_shape(sets, "sets", sets.shape(0), kWords), require_shape(out, "out", X.rows);
  require(count > 0 && X.cols > 0 && missing_bin >= 0 && missing_bin < kMostBins, "a size is out of range");
  const Buffer<Step> steps(count);
  for (Index id = 0; id < count; ++id) {
    trees::BoostedNode node;
    std::memcpy(&node, bytes.data() + id * sizeof node, sizeof node);
    Step& step = steps[id] = {{}, {&steps[id], &steps[id]}, 0, node.value};
    if (node.is_leaf()) continue;
    require(node.left > id && node.right > id && node.left < count && node.right < count &&
                node.feature >= 0 && node.feature < X.cols &&
                (!node.categorical || node.category_set < sets.shape(0)),
            "the tree is damaged");
    step.children[0] = &steps[node.left], step.children[1] = &steps[node.right];
    step.offset = node.feature * X.col_stride;
    for (Index word = 0; word < kWords; ++word)
      step.right_bins[word] = node.categorical
                                  ? ~sets(node.category_set, word)
                                  : ~uint64_t() << std::clamp<Index>(node.bin + 1 - 32 * word, 0, 32);
    uint32_t& word = step.right_bins[missing_bin / 32];
    word = (word & ~(1u << missing_bin % 32)) | uint32_t(!node.missing_left) << missing_bin % 32;
  }
  Team team(threads);
  team.for_ranges(X.rows, 2048, [&](Index begin, Index end, int) {
    for (Index top = begin; top < end; top += kWalks) {
      const Step* at[kWalks];
      const uint8_t* rows[kWalks];
      for (Index k = 0; k < kWalks; ++k) at[k] = steps.data(), rows[k] = X.row(std::min(top + k, end - 1));
      for (bool has_moved = true; std::exchange(has_moved, false);) {
        UXL_UNROLL for (Index k = 0; k < kWalks; ++k) {
          const uint32_t bin = rows[k][at[k]->offset];
          const Step* next = at[k]->children[at[k]->right_bins[bin / 32] >> bin % 32 & 1];
          has_moved |= next != std::exchange(at[k], next);
        }
      }
      for (Index k = 0; k < std::min(kWalks, end - top); ++k) out(top + k) = at[k]->value;
    }
  });
}

const Binding binding([](nb::module_& module) { define(module, "binned_values", binned_values); });

}  // namespace
}  // namespace uxl::histograms
