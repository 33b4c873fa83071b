// The rows of a tree's nodes. A node is a rising range of one of two arrays, and its children take the same
// range of the other. The left child's size is known, so two threads can work from the two ends.
#pragma once

#include <numeric>

#include "runtime/team.hpp"
#include "trees/lanes.hpp"

namespace uxl::histograms {

class Partition {
 public:
  void reserve(Index rows) {
    for (Buffer<uint32_t>* each : {&all_, &levels_[0], &levels_[1]}) each->reserve(rows + trees::kSlack);
    std::iota(all_.data(), all_.data() + rows, 0);
  }

  const uint32_t* rows(Index depth, Index start) const {
    return (depth ? levels_[depth % 2] : all_).data() + start;
  }

  static constexpr uint32_t kLeft = std::bit_cast<uint32_t>(2.0f);

  // `goes_left` has kLeft or zero for each bin.
  void split(Team& team, Index depth, Index start, Index count, Index left_count, const uint8_t* bins,
             const uint32_t* goes_left) {
    const uint32_t* from = rows(depth, start);
    uint32_t* to = levels_[(depth + 1) % 2].data() + start;
    const Index behind = count >= kFewestShared && team.size() > 1 ? count / 2 : 0;
    team.for_each(1 + (behind > 0), [=](Index is_behind, int) {
      uint32_t *left = to + is_behind * left_count, *right = to + (is_behind ? count : left_count);
      for (Index done = 0, share = is_behind ? behind : count - behind; done < share; done += kRun) {
        const Index size = std::min(kRun, share - done);
        const uint32_t* rows = from + (is_behind ? count - done - size : done);
        // All the bins are read before any row is written, since a load may wait for a store's address.
        alignas(64) float flags[kRun + trees::kBlock];
        int32_t lefts = 0;
        _Pragma("GCC unroll 8") for (Index i = 0; i < size; ++i) {
          const uint32_t flag = goes_left[bins[rows[i]]];
          std::memcpy(flags + i, &flag, sizeof flag), lefts += flag >> 30;
        }
        if (is_behind) left -= lefts, right -= size - lefts;
        distribute(rows, flags, size, left, right);
        if (!is_behind) left += lefts, right += size - lefts;
      }
    });
  }

 private:
  static constexpr Index kFewestShared = 6'000, kRun = 512;

  static UXL_INLINE void distribute(const uint32_t* rows, float* flags, Index size, uint32_t* left,
                                    uint32_t* right) {
    using namespace trees;
    store(flags + size, Floats{});
    for (Index i = 0; i < size; i += kBlock) {
      const Ids own = load(rows + i);
      const unsigned on_left = lanes_at_least(load(flags + i), splat(1.0f)),
                     on_right = ~on_left & first_lanes(size - i);
      const int lefts = count_lanes(on_left), rights = count_lanes(on_right);
      store_first(left, compress(own, on_left), lefts), store_first(right, compress(own, on_right), rights);
      left += lefts, right += rights;
    }
  }

  Buffer<uint32_t> all_, levels_[2];
};

}  // namespace uxl::histograms
