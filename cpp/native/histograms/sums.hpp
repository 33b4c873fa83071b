// Adds a node's gradients into its histograms, in the order of its rows, so that they round as scikit-learn's
// do. A block of rows is gathered once. Each pass over it then serves as many features as fit the L1 cache.
#pragma once

#include "histograms/table.hpp"

namespace uxl::histograms {

// A row's gradient and hessian.
struct Derivatives {
  float gradient, hessian;
};

// One thread's share: at most kMostFeatures neighbouring features.
class Summer {
 public:
  static constexpr Index kMostFeatures = 32;

  struct Job {
    const Table& table;
    const Derivatives* derivatives;
    const uint32_t* rows;
    Index count;
    const uint8_t* is_wanted;  // for each feature
    bool has_unit_hessians, in_two_sums;
  };

  void sum(Team& team, const Job& job, Index first, Index last, Histogram& out) {
    if (!sums_.data()) sums_ = Buffer<double>(kMostFeatures * kPitch * 4, 0.0);
    bins_.reserve(kMostFeatures * kBlockRows + 16), derivatives_.reserve(kBlockRows);
    // The root's counts are known, and unit hessians add up to the counts.
    job.has_unit_hessians || job.count == job.table.rows ? sum_as<2>(team, job, first, last, out)
                                                         : sum_as<4>(team, job, first, last, out);
  }

 private:
  // The padding keeps the same bin of two features out of one cache set.
  static constexpr Index kPitch = kMostBins + 12, kBlockRows = 2040, kCachedBytes = 36 << 10, kAhead = 32,
                         kScatteredBytes = 2 << 20;
  using V = Vec<double>;

  // An entry is kWidth numbers: a gradient and a hessian, and then perhaps a count and a zero.
  template <int kWidth>
  void sum_as(Team& team, const Job& job, Index first, Index last, Histogram& out) {
    const auto add = [&](Index from, Index step, Index count) {
      for (Index done = 0; done < count; done += kBlockRows) {
        if (done) team.checkpoint();
        const Index size = std::min(kBlockRows, count - done);
        gather(job, first, last, job.rows + from + done * step, step, size);
        add_block<kWidth>(job, first, last, size);
      }
    };
    const auto drain_all = [&](bool adds) {
      for (Index j = first; j < last; ++j)
        if (job.is_wanted[j])
          drain<kWidth>(job, job.table.features[j], entries<kWidth>(j - first), out, adds);
    };
    if (!job.in_two_sums) return add(0, 1, job.count), drain_all(false);
    const Index paired = job.count / 4 * 4;
    add(0, 2, paired / 2), add(paired, 1, job.count - paired), drain_all(false);
    add(1, 2, paired / 2), drain_all(true);
  }

  template <int kWidth>
  double* entries(Index place) const {
    return sums_.data() + place * kPitch * kWidth;
  }

  // The block has a word of eight slots for each row, and then the words of the next eight features.
  void gather(const Job& job, Index first, Index last, const uint32_t* rows, Index step, Index size) {
    const uint8_t* const table = job.table.by_row.data() + first;
    const Derivatives* const from = job.derivatives;
    const Index pitch = job.table.pitch;
    uint8_t* __restrict bins = bins_.data();
    Derivatives* __restrict to = derivatives_.data();
    const bool is_scattered = job.table.rows * pitch > kScatteredBytes && job.count < job.table.rows;
    const auto copy = [=]<int kWords>(std::integral_constant<int, kWords>) {
      const auto take = [=](Index i) __attribute__((always_inline)) {
        const Index row = rows[i * step];
        to[i] = from[row];
        UXL_UNROLL for (int word = 0; word < kWords; ++word)
            std::memcpy(bins + 8 * (word * kBlockRows + i), table + row * pitch + 8 * word, 8);
      };
      Index i = 0;
      for (; is_scattered && i + kAhead < size; take(i++)) {
        const Index later = rows[(i + kAhead) * step];
        __builtin_prefetch(table + later * pitch), __builtin_prefetch(from + later);
      }
      _Pragma("GCC unroll 4") for (; i < size; ++i) take(i);
    };
    with_count<kMostFeatures / 8>(ceil_div(last - first, 8), copy);
  }

  template <int kMost, class Use>
  static UXL_INLINE void with_count(Index count, Use use) {
    if constexpr (kMost > 1)
      if (count < kMost) return with_count<kMost - 1>(count, use);
    use(std::integral_constant<int, kMost>());
  }

  template <int kWidth>
  void add_block(const Job& job, Index first, Index last, Index size) {
    for (Index j = first, count; j < last; j += count) {
      const Index place = j - first, most = std::min(8 - place % 8, last - j);
      Index bytes = 0;
      for (count = 0; count < most && job.is_wanted[j + count]; ++count)
        if ((bytes += job.table.features[j + count].slots() * kWidth * 8) > kCachedBytes) break;
      if (count == 0) {
        count = 1;
        continue;
      }
      const uint8_t* bins = bins_.data() + place / 8 * 8 * kBlockRows + place % 8;
      with_count<8>(count, [&](auto features) {
        add_rows<kWidth, features>(bins, derivatives_.data(), size, entries<kWidth>(place));
      });
    }
  }

  template <int kWidth, int kFeatures>
  __attribute__((noinline)) static void add_rows(const uint8_t* __restrict bins,
                                                 const Derivatives* __restrict derivatives, Index size,
                                                 double* __restrict sums) {
    using Entry = typename VectorOf<double, kWidth>::type;
    // A row is read before the one before it is added, since a load may wait for a store's address.
    uint64_t next;
    std::memcpy(&next, bins, sizeof next);
    for (Index i = 0; i < size; ++i) {
      const Entry amount = entry_of<Entry>(derivatives[i]);
      const uint64_t word = next;
      std::memcpy(&next, bins + 8 * (i + 1), sizeof next);
      asm volatile("" : "+r"(next)::"memory");
      UXL_UNROLL for (int k = 0; k < kFeatures;
                      ++k)(reinterpret_cast<Entry*>(sums) + k * kPitch)[word >> 8 * k & 0xff] += amount;
    }
  }

  template <class Entry>
  static UXL_INLINE Entry entry_of(const Derivatives& row) {
#if defined(__AVX2__)
    const __m128 pair = _mm_castsi128_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&row)));
    if constexpr (sizeof(Entry) == 16)
      return _mm_cvtps_pd(pair);
    else
      return _mm256_cvtps_pd(_mm_or_ps(pair, _mm_setr_ps(0, 0, 1, 0)));
#else
    if constexpr (sizeof(Entry) == 16)
      return Entry{row.gradient, row.hessian};
    else
      return Entry{row.gradient, row.hessian, 1, 0};
#endif
  }

  // Every second lane of `a` and then of `b`, from lane kFirst.
  template <int kFirst>
  static UXL_INLINE V alternate(V a, V b) {
    constexpr int kCount = kLanes<double>;
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      return V{(2 * kLane < kCount ? a : b)[(kFirst + 2 * kLane) % kCount]...};
    }(std::make_integer_sequence<int, kCount>());
  }

  // Moves a feature's entries into the histogram, and leaves zeros.
  template <int kWidth>
  static void drain(const Job& job, const Feature& feature, double* from, Histogram& out, bool adds) {
    const Index end = feature.offset + feature.slots();
    double *const gradients = out.gradients.data(), *const hessians = out.hessians.data();
    int32_t* const counts = out.counts.data();
    const int32_t* const known = kWidth == 2 && !job.has_unit_hessians ? job.table.counts.data() : nullptr;
    for (Index at = feature.offset; at < end; at += kLanes<double>) {
      V parts[kWidth];
      UXL_UNROLL for (V& part : parts) part = load(from), store(from, V{}), from += kLanes<double>;
      V gradient = alternate<0>(parts[0], parts[1]), hessian = alternate<1>(parts[0], parts[1]),
        count = hessian;
      if constexpr (kWidth == 4) {
        const V more = alternate<0>(parts[2], parts[3]);
        count = alternate<1>(gradient, more), gradient = alternate<0>(gradient, more);
        hessian = alternate<0>(hessian, alternate<1>(parts[2], parts[3]));
      }
      if (adds)
        gradient += load(gradients + at), hessian += load(hessians + at),
            count += load_as<double>(counts + at);
      store(gradients + at, gradient), store(hessians + at, hessian);
      store_as(counts + at, known ? load_as<double>(known + at) : count);
    }
  }

  Buffer<double> sums_;
  Buffer<uint8_t> bins_;
  Buffer<Derivatives> derivatives_;
};

inline void subtract(const Feature& feature, Histogram& from, const Histogram& part) {
  const auto each = [&]<class T>(T* __restrict whole, const T* __restrict taken) {
    for (Index at = feature.offset, end = at + feature.slots(); at < end; at += 8)
      UXL_UNROLL for (int k = 0; k < 8; ++k) whole[at + k] -= taken[at + k];
  };
  each(from.gradients.data(), part.gradients.data()), each(from.hessians.data(), part.hessians.data());
  each(from.counts.data(), part.counts.data());
}

}  // namespace uxl::histograms
