// What a pair of rows adds up over their columns, as the macro NORM chooses.
// A sum is taken column by column, so a pair has one value in every kernel, and on the host.
#pragma once

#include "prelude.cuh"

// A fused sum of squares is quicker, and differs from the host's in its last bits.
enum Norm { kSquares, kFusedSquares, kManhattan, kChebyshev, kProducts };
constexpr Norm kNorm = NORM;

template <class T>
DEVICE T accumulate(T sum, T a, T b) {
  if constexpr (kNorm == kProducts) return fma(a, b, sum);
  const T gap = a - b;
  if constexpr (kNorm == kFusedSquares) return fma(gap, gap, sum);
  if constexpr (kNorm == kSquares) return sum + gap * gap;
  return kNorm == kManhattan ? sum + fabs(gap) : greatest(sum, T(fabs(gap)));
}

DEVICE double root(double sum) { return kNorm == kManhattan || kNorm == kChebyshev ? sum : sqrt(sum); }
