// A node's histograms by atomic additions, for when no sum in a bin can be rounded, so that order does not
// matter. A block adds whole multiples of the derivatives' lowest bit in shared memory, for one feature.
#pragma once

#include "boosting.cuh"

// Of the gradients, or of the hessians. Both words only grow, from zero.
struct Span {
  unsigned largest;  // the bits of the largest magnitude
  unsigned finest;   // kTopBit less the exponent of the lowest bit that any value has

  static constexpr int kTopBit = 128;

  DEVICE void include(float value) {
    const unsigned bits = __float_as_uint(value) << 1 >> 1;
    const int lowest = greatest(int(bits >> 23), 1) - 151 + __ffs(bits | 1u << 23);
    if (bits) largest = greatest(largest, bits), finest = greatest(finest, unsigned(kTopBit - lowest));
  }

  DEVICE void merge_into(Span* all) const {
    const unsigned top = warp_greatest(largest), bottom = warp_greatest(finest);
    if (lane() == 0 && top > all->largest) atomicMax(&all->largest, top);
    if (lane() == 0 && bottom > all->finest) atomicMax(&all->finest, bottom);
  }

  DEVICE double units_in_one() const { return __longlong_as_double(Index(1023 + finest - kTopBit) << 52); }
  DEVICE bool adds_exactly(Index rows) const {
    return __uint_as_float(largest) * units_in_one() * rows < 0x1p53;
  }
};

// 64 bits in two words, since shared memory adds only 32 at once.
struct Totals {
  unsigned low[kMostBins], high[kMostBins];

  DEVICE void add(int bin, Index units) {
    const unsigned part = unsigned(units), before = atomicAdd(low + bin, part);
    if (const unsigned rest = unsigned(units >> 32) + (before + part < part)) atomicAdd(high + bin, rest);
  }

  DEVICE double at(int bin) const { return double(Index(Bits(high[bin]) << 32 | low[bin])); }
};

// Adds the node's rows from `begin` to `end` to a feature's histogram. Null `rows` count from zero.
DEVICE void add_exactly(const Byte* bins, const int* rows, const Derivatives* derivatives, int begin, int end,
                        const Span* spans, Sums* histogram) {
  constexpr int kEach = 8;
  __shared__ Totals gradients, hessians;
  __shared__ unsigned counts[kMostBins];
  const int own = threadIdx.x;
  const double gradient_units = spans[0].units_in_one(), hessian_units = spans[1].units_in_one();
  gradients.low[own] = gradients.high[own] = hessians.low[own] = hessians.high[own] = counts[own] = 0;
  __syncthreads();
  for (int first = begin + own; first < end; first += kEach * kMostBins) {
    int found[kEach];
    Derivatives values[kEach];
    UNROLL for (int k = 0; k < kEach; ++k) {
      const int at = least(first + k * kMostBins, end - 1);
      found[k] = __ldg(bins + (rows ? rows[at] : at)), values[k] = derivatives[at];
    }
    UNROLL for (int k = 0; k < kEach; ++k) {
      if (first + k * kMostBins >= end) break;
      gradients.add(found[k], Index(values[k].gradient * gradient_units));
      hessians.add(found[k], Index(values[k].hessian * hessian_units));
      atomicAdd(counts + found[k], 1u);
    }
  }
  __syncthreads();
  if (!counts[own]) return;
  atomicAdd(&histogram[own].gradient, gradients.at(own) / gradient_units);
  atomicAdd(&histogram[own].hessian, hessians.at(own) / hessian_units);
  atomicAdd(reinterpret_cast<Bits*>(&histogram[own].count), Bits(counts[own]));
}
