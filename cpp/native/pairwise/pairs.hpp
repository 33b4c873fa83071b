// Compares every row of one matrix with every row of another, and hands over the sums block by block.
// Rows of `wide` go through panels, each packed once, and rows of `listed` are read row-major.
#pragma once

#include <functional>

#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {

// In the order of BASES in pairwise.py.
enum class Base { kProduct, kCosine, kExpansion, kSquares, kManhattan, kChebyshev, kCount };

template <class T, class S>
struct Side {
  Matrix<S> rows;
  const T* means;  // subtracted from each row, unless null
};

// values[k * kPanel<T> + lane] compares row `left + k` of `listed` with row `first + lane` of `wide`.
template <class T>
struct Block {
  T* values;
  Index first, count, left, width;
};

template <class T, class S>
struct Pairs {
  Side<T, S> wide, listed;
  const T* origin;  // subtracted from each column, unless null
  Base base;
  T least_norm;     // for the cosine: a row with a smaller norm is not scaled
  bool lower_only;  // both sides are one matrix, and blocks wholly above the diagonal are skipped

  // Returns false if a row is not finite, or too large to square.
  bool visit(Team& team, const std::function<void(const Block<T>&)>& use) const;
};

template <class T, class S>
Pairs<T, S> checked_pairs(const Strided<S>& X, const Strided<S>& Y, const In<T>& X_means,
                          const In<T>& Y_means, const In<T>& origin, int base, double least_norm) {
  const auto optional = [](const In<T>& array, size_t size) {
    require(array.size() == 0 || array.size() == size, "the means or the origin have the wrong shape");
    return array.size() ? array.data() : nullptr;
  };
  require(X.size() && Y.size() && X.shape(1) == Y.shape(1), "X and Y must have rows, and the same columns");
  require(base >= 0 && base < int(Base::kCount), "there is no such base");
  return {{matrix(X), optional(X_means, X.shape(0))},
          {matrix(Y), optional(Y_means, Y.shape(0))},
          optional(origin, X.shape(1)),
          Base(base),
          T(least_norm),
          false};
}

}  // namespace uxl
