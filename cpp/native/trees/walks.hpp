// Rows on their way down one tree. Each takes a step in turn, and those that have arrived then drop out.
// The two are separate passes: a store whose address waits for a step would hold up the next row's loads.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "runtime/simd.hpp"

namespace uxl::trees {

constexpr Index kMostWalks = 256;

// Wider vectors gain nothing, since each lane loads its own node.
constexpr int kGroup = std::min(kLanes<int32_t>, 8);
using Group = VectorOf<int32_t, kGroup>::type;
using FloatGroup = VectorOf<float, kGroup>::type;

class Walks {
 public:
  // A node below zero is the complement of a leaf. Both arrays can be read to the end of a group, and the
  // walks past the last are those of row 0 at node 0.
  alignas(Group) int32_t rows[kMostWalks + kGroup], nodes[kMostWalks + kGroup];
  Index count;

  Walks(Index total, int32_t root) : count(total) {
    for (Index i = 0; i < total; ++i) rows[i] = i, nodes[i] = root;
    drop_arrived();
  }

  static UXL_INLINE Group group(const int32_t* from) {
    Group lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return lanes;
  }

  // Returns the nodes that those walks reached.
  UXL_INLINE std::span<const int32_t> drop_arrived() {
    const Index total = count;
    Index kept = 0, arrived = arrived_;
    for (Index i = 0; i < total; i += kGroup) {
      const Group row = group(rows + i), node = group(nodes + i);
      const unsigned real = (1u << std::min<Index>(total - i, kGroup)) - 1, ended = negative(node) & real;
      append(ended, row, node, arrived_rows_, arrived_nodes_, arrived);
      append(real & ~ended, row, node, rows, nodes, kept);
    }
    std::fill_n(rows + kept, kGroup, 0), std::fill_n(nodes + kept, kGroup, 0);
    count = kept;
    return {arrived_nodes_ + std::exchange(arrived_, arrived), arrived_nodes_ + arrived};
  }

  void write(int32_t* leaves) const {
    for (Index i = 0; i < arrived_; ++i) leaves[arrived_rows_[i]] = ~arrived_nodes_[i];
  }

 private:
  // For each set of lanes, their numbers and then zeros.
  static constexpr auto kChosen = [] {
    std::array<std::array<int32_t, kGroup>, 1 << kGroup> table{};
    for (unsigned set = 0; set < table.size(); ++set)
      for (int lane = 0, size = 0; lane < kGroup; ++lane)
        if (set >> lane & 1) table[set][size++] = lane;
    return table;
  }();

  static UXL_INLINE unsigned negative(Group lanes) {
#if defined(__AVX2__)
    return _mm256_movemask_ps(__m256(lanes));
#else
    return lanes_at_least(lanes < 0 ? splat(1.0f) : Vec<float>{}, splat(1.0f));
#endif
  }

  // Writes a whole group, of which the lanes in `set` come first and count.
  static UXL_INLINE void append(unsigned set, Group row, Group node, int32_t* rows, int32_t* nodes,
                                Index& size) {
    const Group chosen = group(kChosen[set].data());
    for (auto [from, to] : {std::pair{row, rows}, std::pair{node, nodes}}) {
#if defined(__clang__)
      for (int lane = 0; lane < kGroup; ++lane) to[size + lane] = from[chosen[lane]];
#else
      const Group picked = __builtin_shuffle(from, chosen);
      std::memcpy(to + size, &picked, sizeof picked);
#endif
    }
    size += std::popcount(set);
  }

  int32_t arrived_rows_[kMostWalks + kGroup], arrived_nodes_[kMostWalks + kGroup];
  Index arrived_ = 0;
};

// The four words of each of a group's records, as a vector for each word.
template <class Record>
UXL_INLINE void load_words(const Record* records, const int32_t* which, Group (&words)[4]) {
  static_assert(sizeof(Record) == 16);
#if defined(__AVX2__)
  __m256 pairs[4];
  UXL_UNROLL for (int i = 0; i < 4; ++i) pairs[i] =
      _mm256_loadu2_m128(reinterpret_cast<const float*>(records + uint32_t(which[i + 4])),
                         reinterpret_cast<const float*>(records + uint32_t(which[i])));
  const __m256 a = _mm256_unpacklo_ps(pairs[0], pairs[1]), b = _mm256_unpacklo_ps(pairs[2], pairs[3]),
               c = _mm256_unpackhi_ps(pairs[0], pairs[1]), d = _mm256_unpackhi_ps(pairs[2], pairs[3]);
  words[0] = Group(_mm256_shuffle_ps(a, b, 0x44)), words[1] = Group(_mm256_shuffle_ps(a, b, 0xee));
  words[2] = Group(_mm256_shuffle_ps(c, d, 0x44)), words[3] = Group(_mm256_shuffle_ps(c, d, 0xee));
#else
  UXL_UNROLL for (int i = 0; i < 4; ++i) std::memcpy(words + i, records + uint32_t(which[i]), sizeof(Record));
  transpose(words);
#endif
}

// Plain loads, since the gather instructions are slower than these on many CPUs.
UXL_INLINE FloatGroup load_each(const float* data, Group places) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return FloatGroup{data[places[kLane]]...};
  }(std::make_integer_sequence<int, kGroup>());
}

}  // namespace uxl::trees
