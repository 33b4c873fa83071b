// The corners of a ROC curve, by merging the sorted scores of the two classes from the top.
// `counts` has two rows: the negatives and the positives that score at least each threshold.
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Returns the number of corners. Scores rise, and the first and last thresholds are always corners.
template <class T>
Index roc_corners(In<T> negative_array, In<T> positive_array, Out<double, 2> counts) {
  const T *negatives = negative_array.data(), *positives = positive_array.data();
  const Index all_negatives = negative_array.size(), all_positives = positive_array.size();
  const Index room = counts.shape(1);
  require(counts.shape(0) == 2 && room > all_negatives + all_positives, "counts has the wrong shape");
  Team team(1);
  double *const false_counts = counts.data(), *const true_counts = false_counts + room;
  false_counts[0] = true_counts[0] = 0;
  Index i = all_negatives, j = all_positives, last = 0, false_step = 0, true_step = 0;
  for (Index threshold = 0; i || j; ++threshold) {
    if (threshold % (1 << 20) == 0) team.checkpoint();
    const T score = !i   ? positives[j - 1]
                    : !j ? negatives[i - 1]
                         : std::max(negatives[i - 1], positives[j - 1]);
    const Index i_before = i, j_before = j;
    while (i && negatives[i - 1] == score) --i;
    while (j && positives[j - 1] == score) --j;
    require(i < i_before || j < j_before, "a score is NaN");
    // A step like the one before it moves the last point on, as that is no corner.
    last += (threshold < 2) | (i_before - i != false_step) | (j_before - j != true_step);
    false_step = i_before - i, true_step = j_before - j;
    false_counts[last] = double(all_negatives - i), true_counts[last] = double(all_positives - j);
  }
  return last + 1;
}

const Binding binding([](nb::module_& module) {
  define(module, "roc_corners", roc_corners<float>, roc_corners<double>);
});

}  // namespace
}  // namespace uxl
