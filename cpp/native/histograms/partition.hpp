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
        _Pragma("GCC unroll 8") for (Index i = 0; i < size; ++i)
            std::memcpy(flags + i, &goes_left[bins[rows[i]]], sizeof(float));
        // A store of part of a vector is slow on some CPUs, so each side is first put together here.
        uint32_t own_left[kRun + trees::kBlock], own_right[kRun + trees::kBlock];
        const Index lefts = distribute(rows, flags, size, own_left, own_right);
        if (is_behind) left -= lefts, right -= size - lefts;
        std::copy_n(own_left, lefts, left), std::copy_n(own_right, size - lefts, right);
        if (!is_behind) left += lefts, right += size - lefts;
      }
    });
  }

 private:
  static constexpr Index kFewestShared = 6'000, kRun = 512;

  // Returns the number of rows on the left.
  static UXL_INLINE Index distribute(const uint32_t* rows, float* flags, Index size, uint32_t* left,
                                     uint32_t* right) {
    using namespace trees;
    store(flags + size, Floats{});
    Index lefts = 0;
    for (Index i = 0; i < size; i += kBlock) {
      const Ids own = load(rows + i);
      const unsigned on_left = lanes_at_least(load(flags + i), splat(1.0f));
      store(left + lefts, compress(own, on_left)),
          store(right + i - lefts, compress(own, on_left ^ kAllLanes));
      lefts += count_lanes(on_left);
    }
    return lefts;
  }

  Buffer<uint32_t> all_, levels_[2];
};

}  // namespace uxl::histograms
