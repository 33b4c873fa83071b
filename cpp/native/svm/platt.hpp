// Probabilities from decision values. Pairs of classes come in the order (0, 1), (0, 2), ..., (1, 2), ...
// and the first class of a pair has the probability 1 / (1 + exp(slope * value + offset)).
#pragma once

#include "runtime/module.hpp"

namespace uxl {

// Things in groups, one for each class, that lie end to end.
struct Classes {
  Classes(const In<int64_t>& array, Index total) : starts(array.data()), count(Index(array.size()) - 1) {
    require(count >= 2 && count < (1 << 30) && starts[0] == 0 && starts[count] == total &&
                std::is_sorted(starts, starts + count + 1),
            "the classes do not cover the rows");
  }

  Index size(Index label) const { return starts[label + 1] - starts[label]; }
  Index total() const { return starts[count]; }
  Index pairs() const { return count * (count - 1) / 2; }
  Index pair(Index first, Index second) const {
    return first * (2 * count - first - 1) / 2 + second - first - 1;
  }
  // Where a class's values against another start, in a table with a column for each thing, and a row for
  // each class but its own.
  Index against(Index own, Index other) const { return (other - (other > own)) * total() + starts[own]; }

  const int64_t* starts;
  Index count;
};

// Writes each class's probability for one row. `values` has one for each pair, and is overwritten.
// `scratch` has room for two for each class.
void couple(double* values, const double* slopes, const double* offsets, Index classes, double* scratch,
            double* out);

}  // namespace uxl
