// The shuffle of a numpy.random.RandomState, whose stream NumPy promises to keep: from the
// last place down, each swaps with one at or below it, drawn by masking MT19937's words until one fits.
// Drawing a batch of places first takes the branch out of that, and lets their cache misses overlap.
#include <bit>

#include "runtime/module.hpp"
#include "runtime/random.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

void shuffle_with(Out<int64_t> array, Twister& words) {
  constexpr Index kBatch = 1 << 10, kAhead = 16;
  require(array.size() <= UINT32_MAX, "there are too many entries");
  int64_t* entries = array.data();
  Team team(1);
  uint32_t picks[kBatch + kAhead] = {};
  for (Index last = Index(array.size()) - 1, count; last > 0; last -= count) {
    const Index half = std::bit_floor(size_t(last)), mask = 2 * half - 1;
    count = std::min(kBatch, last - half + 1);
    for (Index drawn = 0; drawn < count;) {
      const Index pick = picks[drawn] = words() & mask;
      drawn += pick <= last - drawn;
    }
    for (Index i = 0; i < count; ++i) {
      __builtin_prefetch(entries + picks[i + kAhead]);
      std::swap(entries[last - i], entries[picks[i]]);
    }
    team.checkpoint();
  }
}

void shuffle(Out<int64_t> array, uint32_t seed) {
  Twister words(seed);
  shuffle_with(array, words);
}

void shuffle_from_state(Out<int64_t> array, Out<uint32_t> state) {
  require_aligned(array, state), require_shape(state, "state", 625);
  Twister words(state.data());
  shuffle_with(array, words), words.save(state.data());
}

const Binding binding([](nb::module_& module) {
  define(module, "shuffle", shuffle);
  define(module, "shuffle_from_state", shuffle_from_state);
});

}  // namespace
}  // namespace uxl
