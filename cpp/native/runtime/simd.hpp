// Portable vectors, as wide as this build of the module: the compiler's vector extensions, with an
// intrinsic only where it makes poor code of them. The same source gives SSE2, AVX2, AVX-512 and NEON.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "runtime/matrix.hpp"

#if defined(__x86_64__) && defined(__clang__)
#include <immintrin.h>
#elif defined(__x86_64__)
// GCC 12 mistakes the deliberately undefined vectors in its own header for a bug.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define UXL_INLINE inline __attribute__((always_inline))
#define UXL_UNROLL _Pragma("GCC unroll 32")
// Before a loop whose turns touch different memory.
#if defined(__clang__)
#define UXL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define UXL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace uxl {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <class T, int kCount>
struct VectorOf {
  typedef T type __attribute__((vector_size(kCount * sizeof(T))));
};
template <class T>
using Vec = typename VectorOf<T, kLanes<T>>::type;
// The integer as wide as T. Comparing two Vec<T> gives a Vec<Int<T>> of 0 and -1.
template <class T>
using Int = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
template <class V>
using Element = std::remove_cvref_t<decltype(V{}[0])>;

template <class T>
UXL_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class T>
UXL_INLINE Vec<T> load(const T* from) {
  Vec<T> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T>
UXL_INLINE void store(T* to, Vec<T> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

// Reads kLanes<T> values of type S.
template <class T, class S>
UXL_INLINE Vec<T> load_as(const S* from) {
  if constexpr (std::is_same_v<T, double> && std::is_same_v<S, float>) {
#if defined(__AVX512F__)
    return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#elif defined(__aarch64__)
    return vcvt_f64_f32(vld1_f32(from));
#endif
  }
  typename VectorOf<S, kLanes<T>>::type narrow;
  std::memcpy(&narrow, from, sizeof narrow);
  return __builtin_convertvector(narrow, Vec<T>);
}

// Writes the lanes as values of type S.
template <class S, class V>
UXL_INLINE void store_as(S* to, V vector) {
  const auto converted = __builtin_convertvector(vector, typename VectorOf<S, kLanes<Element<V>>>::type);
  std::memcpy(to, &converted, sizeof converted);
}

// Both return `a` where `b` is NaN.
template <class V>
UXL_INLINE V min(V a, V b) {
  return b < a ? b : a;
}
template <class V>
UXL_INLINE V max(V a, V b) {
  return b > a ? b : a;
}

template <class V>
UXL_INLINE V abs_lanes(V vector) {
  using Bits = Int<Element<V>>;
  return V(Vec<Bits>(vector) & std::numeric_limits<Bits>::max());
}

// A bit for each lane in which a >= b.
template <class V>
UXL_INLINE unsigned lanes_at_least(V a, V b) {
  [[maybe_unused]] constexpr bool kDouble = std::is_same_v<Element<V>, double>;
#if defined(__AVX512F__)
  if constexpr (kDouble)
    return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
  else
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
#elif defined(__AVX2__)
  if constexpr (kDouble)
    return _mm256_movemask_pd(V(a >= b));
  else
    return _mm256_movemask_ps(V(a >= b));
#elif defined(__x86_64__)
  if constexpr (kDouble)
    return _mm_movemask_pd(V(a >= b));
  else
    return _mm_movemask_ps(V(a >= b));
#elif defined(__aarch64__)
  if constexpr (kDouble)
    return unsigned(vaddvq_u64(vcgeq_f64(a, b) & uint64x2_t{1, 2}));
  else
    return vaddvq_u32(vcgeq_f32(a, b) & uint32x4_t{1, 2, 4, 8});
#else
  const auto holds = a >= b;
  unsigned bits = 0;
  UXL_UNROLL for (int lane = 0; lane < kLanes<Element<V>>; ++lane) bits |= unsigned(holds[lane] & 1) << lane;
  return bits;
#endif
}

template <class Visit>
UXL_INLINE void for_each_bit(unsigned bits, Visit visit) {
  for (; bits; bits &= bits - 1) visit(std::countr_zero(bits));
}

template <class V>
UXL_INLINE Element<V> sum_lanes(V vector) {
  Element<V> total = 0;
  UXL_UNROLL for (int lane = 0; lane < kLanes<Element<V>>; ++lane) total += vector[lane];
  return total;
}

// The compiler turns this loop into one instruction.
template <class V>
UXL_INLINE V sqrt_lanes(V vector) {
  constexpr int kCount = kLanes<Element<V>>;
  Element<V> lanes[kCount];
  store(lanes, vector);
  _Pragma("GCC unroll 1") for (int lane = 0; lane < kCount; ++lane) lanes[lane] = std::sqrt(lanes[lane]);
  return load(lanes);
}

// Swaps the off-diagonal blocks, kBlock lanes wide, of the two rows `a` and `b`.
template <int kBlock, class V, int... kLane>
UXL_INLINE void swap_blocks(V& a, V& b, std::integer_sequence<int, kLane...>) {
  constexpr int kCount = sizeof...(kLane);
#if defined(__clang__)
  const V low = __builtin_shufflevector(a, b, (kLane & kBlock ? kCount + kLane - kBlock : kLane)...);
  b = __builtin_shufflevector(a, b, (kLane & kBlock ? kCount + kLane : kLane + kBlock)...);
#else
  using Lanes = Vec<Int<Element<V>>>;
  const V low = __builtin_shuffle(a, b, Lanes{(kLane & kBlock ? kCount + kLane - kBlock : kLane)...});
  b = __builtin_shuffle(a, b, Lanes{(kLane & kBlock ? kCount + kLane : kLane + kBlock)...});
#endif
  a = low;
}

// Transposes a square of vectors, in registers.
template <int kBlock = 1, class V, int kCount>
UXL_INLINE void transpose(V (&rows)[kCount]) {
  if constexpr (kBlock < kCount) {
    UXL_UNROLL for (int i = 0; i < kCount; ++i) {
      if (!(i & kBlock))
        swap_blocks<kBlock>(rows[i], rows[i + kBlock], std::make_integer_sequence<int, kCount>());
    }
    transpose<2 * kBlock>(rows);
  }
}

}  // namespace uxl
