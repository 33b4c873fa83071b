// Hamerly's bounds, as one margin for each row: how much further its second centre is than its own, at
// least. Centres are row-major, and margins and labels are flat arrays that the caller keeps between steps.
#pragma once

#include <vector>

#include "runtime/panel.hpp"

namespace uxl {

template <class T>
constexpr T kRoundDown = 1 - 2 * std::numeric_limits<T>::epsilon();

// For each cluster, how much of a member's margin the centres' movement may have used up: its own
// centre's shift and the largest shift of another, made larger by the share `excess`.
template <class T, class S>
std::vector<T> margins_used(const S* before, const S* after, Index count, Index depth, double excess) {
  std::vector<double> shifts(count);
  for (Index k = 0; k < count; ++k) {
    double square = 0;
    for (Index c = k * depth; c < (k + 1) * depth; ++c)
      square += (double(after[c]) - before[c]) * (double(after[c]) - before[c]);
    shifts[k] = std::sqrt(square);
  }
  const Index furthest = std::max_element(shifts.begin(), shifts.end()) - shifts.begin();
  double runner_up = 0;
  for (Index k = 0; k < count; ++k)
    if (k != furthest) runner_up = std::max(runner_up, shifts[k]);
  std::vector<T> used(count);
  for (Index k = 0; k < count; ++k)
    used[k] = T((shifts[k] + (k == furthest ? runner_up : shifts[furthest])) * (1 + 1e-6 + excess));
  return used;
}

// Charges the rows from `begin` to `end`, and lists those with no margin left or no label. Returns how many.
template <class T>
Index spend_margins(const std::vector<T>& used, const int32_t* labels, T* margins, Index begin, Index end,
                    int32_t* spent) {
  Index listed = 0;
  for (Index i = begin; i < end; ++i) {
    const T margin = size_t(labels[i]) < used.size() ? margins[i] * kRoundDown<T> - used[labels[i]] : 0;
    margins[i] = margin;
    spent[listed] = int32_t(i);
    listed += !(margin > 0);
  }
  return listed;
}

// Rows for one task of a step.
template <class T>
Index step_grain(Index rows) {
  return std::clamp<Index>(round_up(rows / 16, kPanel<T>), 8 * kPanel<T>, 4096);
}

}  // namespace uxl
