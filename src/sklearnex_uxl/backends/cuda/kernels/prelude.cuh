// What every kernel shares: the types of parameters, and steps that a warp or a block takes together.
// Blocks and grids have one dimension, and every lane of a warp takes part in each of its steps.
#pragma once

#define KERNEL extern "C" __global__ void
#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")

using Index = long long;
using Bits = unsigned long long;
using Byte = unsigned char;

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = ~0u;

DEVICE double infinity() { return __longlong_as_double(0x7ffLL << 52); }
DEVICE bool is_finite(double value) { return fabs(value) < infinity(); }
DEVICE int lane() { return threadIdx.x % kWarp; }
DEVICE int warp() { return threadIdx.x / kWarp; }
DEVICE unsigned lower_lanes() { return (1u << lane()) - 1; }
DEVICE Index thread_number() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }

DEVICE void prefetch(const void* place) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(place));
#endif
}

template <class T>
DEVICE T least(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DEVICE T greatest(T a, T b) {
  return b > a ? b : a;
}

template <class T>
DEVICE T ceil_div(T count, int size) {
  return (count + size - 1) / size;
}

struct Matrix {
  const void* values;
  Index rows, cols, row_stride, col_stride, is_double;

  DEVICE double operator()(Index row, Index col) const {
    const Index at = row * row_stride + col * col_stride;
    return is_double ? static_cast<const double*>(values)[at] : static_cast<const float*>(values)[at];
  }
};

// The tasks of one launch, with a warp for each.
struct Tasks {
  Index first, last;

  DEVICE Index own() const { return first + thread_number() / kWarp; }
};

// Whole numbers in the order of the values.
DEVICE Bits ordered_bits(double value) {
  const Bits bits = __double_as_longlong(value + 0.0);
  return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

DEVICE double from_ordered_bits(Bits bits) {
  return __longlong_as_double(bits >> 63 ? bits << 1 >> 1 : ~bits);
}

// Over each run of kLanes lanes, in a fixed order.
template <int kLanes = kWarp, class T>
DEVICE T warp_sum(T value) {
  UNROLL for (int step = kLanes / 2; step; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

template <int kLanes = kWarp, class T>
DEVICE T warp_least(T value) {
  UNROLL for (int step = kLanes / 2; step; step /= 2) {
    value = least(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
}

DEVICE unsigned warp_greatest(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kAllLanes, value);
#else
  return ~warp_least(~value);
#endif
}

// The sum over this lane and the lower ones.
template <class T>
DEVICE T warp_running_sum(T value) {
  UNROLL for (int step = 1; step < kWarp; step *= 2) {
    const T lower = __shfl_up_sync(kAllLanes, value, step);
    if (lane() >= step) value += lower;
  }
  return value;
}

template <class T>
struct BlockSums {
  T before, total;  // over the lower threads, and over all
};

template <class T>
DEVICE BlockSums<T> block_sums(T value) {
  __shared__ T by_warp[kWarp];
  const T running = warp_running_sum(value);
  __syncthreads();
  if (lane() == kWarp - 1) by_warp[warp()] = running;
  __syncthreads();
  BlockSums<T> sums{running - value, 0};
  for (int other = 0; other < blockDim.x / kWarp; ++other) {
    if (other < warp()) sums.before += by_warp[other];
    sums.total += by_warp[other];
  }
  return sums;
}
