// The k nearest rows so far, in a binary max-heap. A row never displaces its equal, and sinks past the left
// child where the two children tie. These are scikit-learn's rules, so the same rows end in the same places.
#pragma once

#include "neighbours/neighbourhoods.hpp"

namespace uxl {

struct Heap {
  Neighbour* items;  // the furthest is first
  Index k;

  void clear() const { std::fill_n(items, k, Neighbour{kInfinity<double>, 0}); }
  const double& furthest() const { return items->reduced; }

  void push(Neighbour found) const {
    if (!(found.reduced < furthest())) return;
    Index hole = 0;
    for (Index child; (child = 2 * hole + 1) < k; hole = child) {
      child += child + 1 < k && items[child + 1].reduced > items[child].reduced;
      if (items[child].reduced <= found.reduced) break;
      items[hole] = items[child];
    }
    items[hole] = found;
  }

  void write(double* reduced, int64_t* rows) const {
    for (Index i = 0; i < k; ++i) reduced[i] = items[i].reduced, rows[i] = items[i].row;
  }
};

}  // namespace uxl
