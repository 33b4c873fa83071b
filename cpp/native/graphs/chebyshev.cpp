// A Chebyshev polynomial of a square CSR matrix, times a block of vectors, by the three-term recurrence.
// The block is row-major, and a whole number of strips wide, so that an entry's products stay in registers.
#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

constexpr Index kStrip = 8, kWidth = kLanes<double>;

// older = factor * (A - centre) * newer - back * older, in some columns of some rows.
template <int kColumns>
void step(const Compressed<double>& A, Index begin, Index end, Index width, double factor, double centre,
          double back, const double* newer, double* older) {
  constexpr int kVectors = kColumns / kWidth;
  for (Index row = begin; row < end; ++row) {
    Vec<double> sums[kVectors];
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = -centre * load(newer + row * width + v * kWidth);
    for (Index k = A.starts[row]; k < A.starts[row + 1]; ++k) {
      const double* other = newer + A.indices[k] * width;
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] += A.values[k] * load(other + v * kWidth);
    }
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
      double* out = older + row * width + v * kWidth;
      store(out, factor * sums[v] - back * load(out));
    }
  }
}

// In place. The polynomial lies between -1 and 1 within `radius` of `centre`.
void chebyshev_filter(In<double> values, In<int32_t> indices, In<int32_t> starts, Index degree, double centre,
                      double radius, Out<double, 2> block, int threads) {
  const Index rows = block.shape(0), width = block.shape(1);
  const Compressed<double> A = compressed(values, indices, starts, rows);
  require(A.rows == rows && rows > 0 && width % kStrip == 0, "the block has the wrong shape");
  Team team(threads);
  const Buffer<double> first(rows * width), second(rows * width, 0);
  double *newer = first.data(), *older = second.data();
  std::copy_n(block.data(), rows * width, newer);
  for (Index done = 0; done < degree; ++done, std::swap(newer, older)) {
    const double factor = (done ? 2 : 1) / radius, back = done > 0;
    team.for_ranges(rows, grain_for(width * A.entries() / rows, 1), [&](Index begin, Index end, int) {
      Index c = 0;
      for (; c + 2 * kStrip <= width; c += 2 * kStrip)
        step<2 * kStrip>(A, begin, end, width, factor, centre, back, newer + c, older + c);
      if (c < width) step<kStrip>(A, begin, end, width, factor, centre, back, newer + c, older + c);
    });
  }
  std::copy_n(newer, rows * width, block.data());
}

const Binding binding([](nb::module_& module) { define(module, "chebyshev_filter", chebyshev_filter); });

}  // namespace
}  // namespace uxl
