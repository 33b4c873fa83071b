// Lays chosen rows out in panels, with a thread for each row.
// Spare rows, and those chosen as -1, are zeros.
#include "prelude.cuh"

// `chosen`, `origin` and `norms` may be null. A squared norm is summed as a row's product with itself is.
KERNEL pack(Matrix X, const Index* chosen, Index count, const double* origin, REAL* panels, double* norms) {
  const Index place = thread_number();
  if (place >= ceil_div(count, kWarp) * kWarp) return;
  const Index row = place >= count ? -1 : chosen ? chosen[place] : place;
  REAL* const out = panels + place / kWarp * kWarp * X.cols + place % kWarp;
  double norm = 0;
  for (Index c = 0; c < X.cols; ++c) {
    const double value = row < 0 ? 0 : X(row, c) - (origin ? origin[c] : 0);
    out[c * kWarp] = REAL(value), norm = fma(value, value, norm);
  }
  if (norms) norms[place] = norm;
}
