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

const Binding binding([](nb::module_& module) { define(module, "take_rows", take_rows); });

}  // namespace
}  // namespace uxl
