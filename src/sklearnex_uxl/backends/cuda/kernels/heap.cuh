// The k least values so far, in a binary max-heap. A value sinks past the left child where the two tie.
// That is scikit-learn's rule, so the same rows end in the same places.
#pragma once

#include "prelude.cuh"

// Takes the place of the greatest value. `rows` may be null.
__device__ __noinline__ void replace_top(double* values, Index* rows, int size, double value, Index row) {
  int hole = 0;
  for (int child; (child = 2 * hole + 1) < size; hole = child) {
    child += child + 1 < size && values[child] < values[child + 1];
    if (!(value < values[child])) break;
    values[hole] = values[child];
    if (rows) rows[hole] = rows[child];
  }
  values[hole] = value;
  if (rows) rows[hole] = row;
}
