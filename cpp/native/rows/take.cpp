// Copies the listed rows of each matrix in a stack, fetching ahead so that their cache misses overlap.
// Rows are runs of bytes, so any plain dtype will do. A column-major matrix is a stack of its columns.
#include <cstring>

#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// kSize is the row's size where the compiler should know it, or else zero.
template <Index kSize>
void copy_rows(const uint8_t* from, Index size, const int64_t* rows, Index count, uint8_t* to) {
  constexpr Index kLine = 64, kMostFetched = 8 * kLine;
  if (kSize) size = kSize;
  const Index ahead = size > kLine ? 8 : 32;
  for (Index i = 0; i < count; ++i) {
    const uint8_t* later = from + rows[std::min(i + ahead, count - 1)] * size;
    for (Index k = 0; k < std::min(size, kMostFetched); k += kLine) __builtin_prefetch(later + k);
    if (!kSize) __builtin_prefetch(later + size - 1);
    std::memcpy(to + i * size, from + rows[i] * size, size);
  }
}

void take_rows(In<uint8_t, 3> X, In<int64_t> rows, Out<uint8_t, 3> out, int threads) {
  const Index layers = X.shape(0), height = X.shape(1), size = X.shape(2), count = rows.size();
  require_shape(out, "out", layers, count, size);
  const auto copy = size == 8   ? copy_rows<8>
                    : size == 4 ? copy_rows<4>
                    : size == 1 ? copy_rows<1>
                                : copy_rows<0>;
  Team team(threads);
  require(all_below(rows.data(), count, height), "a row is out of range");
  // Tasks span huge pages, so that threads seldom wait for each other's page faults.
  team.for_ranges(layers * count, 16 * grain_for(size, 1), [&](Index begin, Index end, int) {
    for (Index length; begin < end; begin += length) {
      length = std::min(end - begin, count - begin % count);
      copy(X.data() + begin / count * height * size, size, rows.data() + begin % count, length,
           out.data() + begin * size);
    }
  });
}

// Copies each row of a column-major matrix to its place, unless that is negative, in a row-major one.
// Going through X in order reads each cache line once, where picking rows would miss on every value.
template <class T>
void place_rows(In<T, 2> columns, In<int64_t> places, Out<T, 2> out, int threads) {
  constexpr Index kMostRows = 256, kTileColumns = 512 / sizeof(T), kAhead = 8;
  const Index width = columns.shape(0), height = columns.shape(1), count = out.shape(0);
  require_shape(places, "places", height);
  require_shape(out, "out", count, width);
  // A tile stays in the first cache.
  const Index tile = width > kTileColumns / 4 ? kMostRows / 8 : kMostRows;
  Team team(threads);
  team.for_ranges(height, 8 * grain_for(width, tile), [&](Index begin, Index end, int) {
    for (Index top = begin; top < end; top += tile) {
      Index rows[kMostRows], size = 0;
      for (Index row = top; row < std::min(top + tile, end); ++row) {
        require(places(row) < count, "a place is out of range");
        rows[size] = row, size += places(row) >= 0;
      }
      for (Index left = 0; left < width; left += kTileColumns) {
        const Index across = std::min(kTileColumns, width - left);
        const T* from = columns.data() + left * height;
        const auto place = [&](Index i) { return out.data() + places(rows[i]) * width + left; };
        for (Index i = 0; i < size; ++i) {
          T* __restrict to = place(i), *later = place(std::min(i + kAhead, size - 1));
          __builtin_prefetch(later, 1), __builtin_prefetch(later + across - 1, 1);
          for (Index j = 0; j < across; ++j) to[j] = from[j * height + rows[i]];
        }
      }
    }
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "take_rows", take_rows);
  define(module, "place_rows", place_rows<uint32_t>, place_rows<uint64_t>);
});

}  // namespace
}  // namespace uxl
