// `listed` is prepared a slab at a time. A task packs as many panels of `wide` as stay in the cache, and
// runs bands of the slab past them. Norms add up in the order that products do, so equal rows cancel exactly.
#include "pairwise/sums.hpp"

namespace uxl {
namespace {

constexpr Index kSlabBytes = 32 << 20, kGroupBytes = 640 << 10;
// As many rows at every vector width, so that the slab is read equally seldom.
constexpr Index kMostPanels = 128 / kPanel<double>;

// Packs a panel, and gives each lane its squared norm, or for the cosine the inverse of its norm.
template <class T, class S>
bool prepare(const Pairs<T, S>& pairs, const Side<T, S>& side, Index first, Index count, T* panel, T* norms) {
  const Index depth = side.rows.cols;
  pack_panel(side.rows, first, count, pairs.origin, panel);
  if (side.means) {
    for (Index lane = 0; lane < kPanel<T>; ++lane)
      norms[lane] = side.means[first + std::min(lane, count - 1)];
    for (Index k = 0; k < depth * kPanel<T>; k += kLanes<T>)
      store(panel + k, load(panel + k) - load(norms + k % kPanel<T>));
  }
  squared_norms_panel(panel, depth, norms);
  bool finite = true;
  for (Index k = 0; k < kPanel<T>; k += kLanes<T>) {
    const Vec<T> square = load(norms + k);
    finite &= std::popcount(lanes_at_least(splat(std::numeric_limits<T>::max() / 8), square)) == kLanes<T>;
    if (pairs.base != Base::kCosine) continue;
    const Vec<T> norm = sqrt_lanes(square);
    store(norms + k, norm < pairs.least_norm ? splat(T(1)) : 1 / norm);
  }
  return finite;
}

}  // namespace

template <class T, class S>
bool Pairs<T, S>::visit(Team& team, const std::function<void(const Block<T>&)>& use) const {
  const Index depth = wide.rows.cols, panel_size = depth * kPanel<T>, threads = team.size();
  const Index slab_rows =
      round_up(std::min(ceil_div(kSlabBytes, depth * sizeof(T) + sizeof(T)), listed.rows.rows), kPanel<T>);
  const Index panels = std::clamp<Index>(kGroupBytes / (panel_size * sizeof(T)), 1, kMostPanels);
  const Index group = panels * kPanel<T>, groups = ceil_div(wide.rows.rows, group);
  const bool in_place = std::is_same_v<T, S> && !origin && !listed.means && listed.rows.col_stride == 1;
  const auto sums = sums_for<T>(base);
  const Buffer<T> copy(in_place ? 0 : slab_rows * depth), row_norms(slab_rows);
  Scratch<T> scratch(team, panels * panel_size + group + kBand * kPanel<T>);
  std::atomic<bool> finite = true;

  for (Index top = 0; top < listed.rows.rows && finite; top += slab_rows) {
    const Index height = std::min(slab_rows, listed.rows.rows - top);
    team.for_ranges(height, grain_for(4 * depth, kPanel<T>), [&](Index begin, Index end, int slot) {
      for (Index k = begin; k < end; k += kPanel<T>) {
        const Index count = std::min(kPanel<T>, end - k);
        if (!prepare(*this, listed, top + k, count, scratch[slot], &row_norms[k])) finite = false;
        if (!in_place) unpack_panel(scratch[slot], count, depth, &copy[k * depth], depth);
      }
    });
    const T* slab = in_place ? reinterpret_cast<const T*>(listed.rows.row(top)) : copy.data();
    const Index stride = in_place ? listed.rows.row_stride : depth;

    // A task takes several groups where they are cheap, and part of the slab where they are few.
    const Index run = grain_for(group * (depth + height * (1 + depth / 16)), 1), runs = ceil_div(groups, run);
    const Index part = round_up(ceil_div(height, ceil_div(2 * threads, runs)), 4 * kBand);
    team.for_each(runs * ceil_div(height, part), [&](Index task, int slot) {
      T *const packed = scratch[slot], *const lane_norms = packed + panels * panel_size,
               *const values = lane_norms + group;
      // The last rows come first, as they have the most pairs below the diagonal.
      const Index first_group = (runs - 1 - task % runs) * run, begin = task / runs * part;
      for (Index g = first_group; g < std::min(groups, first_group + run) && finite; ++g) {
        const Index first = g * group, rows = std::min(group, wide.rows.rows - first);
        const Index end = std::min({height, begin + part, lower_only ? first + rows - top : height});
        for (Index r = 0; r < rows && begin < end; r += kPanel<T>) {
          if (!prepare(*this, wide, first + r, std::min(kPanel<T>, rows - r), packed + r * depth,
                       lane_norms + r))
            finite = false;
        }
        for (Index k = begin; k < end; k += kBand) {
          if (k / kBand % 16 == 15) team.checkpoint();
          const Index width = std::min(kBand, end - k);
          for (Index r = 0; r < rows; r += kPanel<T>) {
            if (lower_only && top + k >= first + r + kPanel<T>) continue;
            sums(slab + k * stride, width, stride, packed + r * depth, depth, values);
            apply_norms(base, lane_norms + r, &row_norms[k], width, values);
            use({values, first + r, std::min(kPanel<T>, rows - r), top + k, width});
          }
        }
      }
    });
  }
  return finite;
}

template struct Pairs<float, float>;
template struct Pairs<double, float>;
template struct Pairs<double, double>;

}  // namespace uxl
