// Moving a vector's lanes by a mask, which has a bit for each lane. Lanes hold floats or 32-bit row numbers.
// AVX-512 has instructions for it, and other widths look a shuffle up.
#pragma once

#include <array>

#include "trees/codes.hpp"

namespace uxl::trees {

using Floats = Vec<float>;
using Ids = Vec<uint32_t>;
constexpr int kBlock = kLanes<float>;
constexpr unsigned kAllLanes = (1u << kBlock) - 1;

UXL_INLINE unsigned first_lanes(Index count) { return (1u << std::min<Index>(count, kBlock)) - 1; }
UXL_INLINE unsigned lanes_below(Floats a, Floats b) { return lanes_at_least(a, b) ^ kAllLanes; }

UXL_INLINE int count_lanes(unsigned mask) {
  if constexpr (kBlock == 4) return 0x4332322132212110 >> 4 * mask & 7;  // SSE2 has no instruction for it
  return std::popcount(mask);
}

// Lane i takes lane from[i].
template <class V>
UXL_INLINE V permute(V vector, Ids from) {
#if defined(__clang__)
  V result;
  UXL_UNROLL for (int lane = 0; lane < kBlock; ++lane) result[lane] = vector[from[lane] % kBlock];
  return result;
#else
  return __builtin_shuffle(vector, from);
#endif
}

template <class V>
UXL_INLINE V reversed(V vector) {
  return permute(vector, kBlock - 1 - lane_numbers<uint32_t>());
}

#if defined(__AVX512F__)

// The chosen lanes, moved to the front.
template <class V>
UXL_INLINE V compress(V vector, unsigned mask) {
  return V(_mm512_mask_compress_epi32(__m512i(vector), mask, __m512i(vector)));
}

// `vector`, with the first lanes of `packed` in its chosen lanes.
template <class V>
UXL_INLINE V expand(V vector, unsigned mask, V packed) {
  return V(_mm512_mask_expand_epi32(__m512i(vector), mask, __m512i(packed)));
}

template <class T>
UXL_INLINE void store_first(T* to, Vec<T> vector, Index count) {
  _mm512_mask_storeu_epi32(to, first_lanes(count), __m512i(vector));
}

#else

struct Shuffles {
  alignas(64) int32_t compress[kAllLanes + 1][kBlock], expand[kAllLanes + 1][kBlock];
};

inline constexpr Shuffles kShuffles = [] {
  Shuffles table{};
  for (unsigned mask = 0; mask <= kAllLanes; ++mask)
    for (int lane = 0, taken = 0; lane < kBlock; ++lane) {
      table.expand[mask][lane] = mask >> lane & 1 ? taken : -1;
      if (mask >> lane & 1) table.compress[mask][taken++] = lane;
    }
  return table;
}();

template <class V>
UXL_INLINE V compress(V vector, unsigned mask) {
  return permute(vector, Ids(load(kShuffles.compress[mask])));
}

template <class V>
UXL_INLINE V expand(V vector, unsigned mask, V packed) {
  const Vec<int32_t> from = load(kShuffles.expand[mask]);
  return from < 0 ? vector : permute(packed, Ids(from));
}

template <class T>
UXL_INLINE void store_first(T* to, Vec<T> vector, Index count) {
  if (count >= kBlock) return store(to, vector);
#if defined(__AVX2__)
  _mm256_maskstore_ps(reinterpret_cast<float*>(to), __m256i(lane_numbers<int32_t>() < int32_t(count)),
                      __m256(vector));
#else
  for (Index lane = 0; lane < count; ++lane) to[lane] = vector[lane];
#endif
}

#endif

}  // namespace uxl::trees
