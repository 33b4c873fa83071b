// The random choices of one tree: columns, thresholds and the side for NaN. They come from scikit-learn's
// generator in scikit-learn's order, so that a seed gives the same tree.
#pragma once

#include <numeric>

#include "runtime/random.hpp"
#include "trees/problem.hpp"

namespace uxl::trees {

class Draws {
 public:
  void start(const Problem& problem, Index columns, uint32_t seed) {
    max_features_ = problem.max_features, side_first_ = problem.side_first, bits_ = {seed};
    features_.resize(columns);
    constant_.resize(columns), picks_.resize(columns);
    std::iota(features_.begin(), features_.end(), 0);
  }

  // Draws without replacement until enough columns were seen, one at least varying. `features_` holds
  // the known constants (those drawn first), the new constants, the undrawn, and the varying ones.
  // `expect` hears of the column that is likely to follow, if `varies` draws nothing.
  template <class Varies, class Expect = std::nullptr_t>
  UXL_INLINE void features(Index& constants, Varies varies, Expect expect = nullptr) {
    uint32_t *const features = features_.data(), *const picks = picks_.data();
    const Index known = constants, total = features_.size();
    Index known_drawn = 0, undrawn_end = total;
    for (Index seen = 0; undrawn_end > constants && (seen < max_features_ || undrawn_end == total); ++seen) {
      const Index found = constants - known;
      const Index pick = known_drawn + bits_() % uint32_t(undrawn_end - found - known_drawn);
      if constexpr (!std::is_null_pointer_v<Expect>)
        if (const uint32_t rest = undrawn_end - 1 - found - known_drawn;
            pick >= known && rest && seen + 1 < max_features_)
          if (const Index next = known_drawn + Xorshift(bits_)() % rest; next >= known)
            expect(features[next + found]);
      if (pick < known)
        picks[known_drawn] = pick, std::swap(features[known_drawn++], features[pick]);
      else if (varies(features[pick + found]))
        std::swap(features[--undrawn_end], features[pick + found]);
      else
        std::swap(features[constants++], features[pick + found]);
    }
    // Of thousands of known constants, only those that moved are put back.
    const bool few_moved = 8 * known_drawn + 256 < known;
    std::copy_n(constant_.data(), few_moved ? known_drawn : known, features);
    for (Index i = 0; few_moved && i < known_drawn; ++i) features[picks[i]] = constant_[picks[i]];
    std::copy(features + known, features + constants, constant_.data() + known);
  }

  UXL_INLINE double threshold(double low, double high) {
    const double threshold = (high - low) * bits_() / INT32_MAX + low;
    return threshold == high ? low : threshold;
  }

  // A threshold, and whether missing values go left.
  UXL_INLINE std::pair<double, bool> split(double low, double high, bool has_missing) {
    const auto side = [&] { return has_missing && bits_() % 2; };
    const bool early = side_first_ && side();
    const double drawn = threshold(low, high);
    return {drawn, side_first_ ? early : side()};
  }

 private:
  Index max_features_;
  bool side_first_;
  Xorshift bits_;
  std::vector<uint32_t> features_, constant_, picks_;
};

}  // namespace uxl::trees
