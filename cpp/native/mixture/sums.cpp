// Each component's weight, and its weighted sums of x - anchor and of their products, fused with the E step.
// The rows of a block that a component has a share of are packed in strips, [strip][row][kStrip].
#include <numeric>

#include "mixture/gaussians.hpp"

namespace uxl::mixture {
namespace {

constexpr Index kWidth = kLanes<double>, kStrip = 3 * kWidth, kTile = kWidth * kStrip;
// One spare cache line keeps the strips in different cache sets.
constexpr Index kStripSize = kMostBlockRows * kStrip + 8;

template <class Action>
UXL_INLINE void with_vectors(Index columns, Action action) {
  if (columns > 2 * kWidth)
    action(std::integral_constant<int, 3>());
  else if (columns > kWidth)
    action(std::integral_constant<int, 2>());
  else
    action(std::integral_constant<int, 1>());
}

// The rows of a block that a component has a share of, and the square roots of those shares.
struct Members {
  int32_t rows[kMostBlockRows];
  double roots[kMostBlockRows];
  Index count;
};

template <int kVectors>
void add_offsets(const double* rows, Index stride, const Members& members, const double* anchor,
                 double* strip, double* offsets, double* squares) {
  Vec<double> first[kVectors], second[kVectors], shift[kVectors];
  UXL_UNROLL for (int v = 0; v < kVectors; ++v) first[v] = second[v] = Vec<double>{},
                                                shift[v] = load(anchor + v * kWidth);
  for (Index m = 0, count = members.count; m < count; ++m) {
    const double *row = rows + members.rows[m] * stride, root = members.roots[m];
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vec<double> z = (load(row + v * kWidth) - shift[v]) * root;
      first[v] += z * root;
      second[v] += z * z;
      if (strip) store(strip + m * kStrip + v * kWidth, z);
    }
  }
  UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
    store(offsets + v * kWidth, load(offsets + v * kWidth) + first[v]);
    store(squares + v * kWidth, load(squares + v * kWidth) + second[v]);
  }
}

template <int kVectors>
void add_products(const double* down, const double* across, Index count, double* sums) {
  Vec<double> tile[kWidth][kVectors];
  UXL_UNROLL for (int i = 0; i < kWidth; ++i) UXL_UNROLL for (int v = 0; v < kVectors; ++v) tile[i][v] =
      Vec<double>{};
  for (Index m = 0; m < count * kStrip; m += kStrip) {
    UXL_UNROLL for (int i = 0; i < kWidth; ++i) {
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) tile[i][v] += down[m + i] * load(across + m + v * kWidth);
    }
  }
  UXL_UNROLL for (int i = 0; i < kWidth; ++i) {
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
      double* to = sums + i * kStrip + v * kWidth;
      store(to, load(to) + tile[i][v]);
    }
  }
}

// A component's sums lie together: lanes of weight, offsets, squares, and tiles of the lower triangle.
class ComponentSums {
 public:
  // `products` has a matrix for each component, a single row of squares, or no rows.
  ComponentSums(Index cols, const In<double, 2>& anchors, const Out<double>& weights,
                const Out<double, 2>& offsets, const Out<double, 3>& products)
      : components_(anchors.shape(0)),
        cols_(cols),
        padded_(round_up(cols, kWidth)),
        product_rows_(products.shape(1)),
        weights_(weights.data()),
        offsets_(offsets.data()),
        products_(products.data()) {
    require(components_ > 0 && cols > 0, "a mixture needs components and columns");
    require_shape(anchors, "anchors", components_, cols);
    require_shape(weights, "weights", components_);
    require_shape(offsets, "offsets", components_, cols);
    require_shape(products, "products", components_, product_rows_ > 1 ? cols : product_rows_, cols);
    anchors_ = Buffer<double>(components_ * padded_, 0);
    for (Index k = 0; k < components_; ++k)
      std::copy_n(anchors.data() + k * cols, cols, &anchors_[k * padded_]);
    size_ = kWidth + 2 * padded_;
    for_each_tile([&](Index, Index) { size_ += kTile; });
  }

  // share(block, first, count, scratch, roots) writes panels of the square roots of the rows' shares, and
  // returns a number to add up. The parts do not depend on the thread count, so neither do the sums.
  template <class S, class Share>
  double run(Team& team, const Matrix<S>& X, Index panels, Index cost, Share share) const {
    const Index block_rows = panels * kPanelRows, blocks = ceil_div(X.rows, block_rows),
                all = components_ * size_;
    const Index affordable = std::max<Index>(2, X.rows * (cols_ + components_) / (8 * all));
    const Index parts = std::bit_floor(
        size_t(std::clamp<Index>(std::min({blocks, affordable, X.rows / grain_for(cost / 2, 1)}), 1, 128)));
    const Index block_size = block_rows * cols_, roots_size = block_rows * components_;
    const Index strips_size = product_rows_ > 1 ? ceil_div(cols_, kStrip) * kStripSize : 0;
    const Buffer<double> sums(parts * all);
    std::vector<double> totals(parts);
    Scratch<double> scratch(
        team, block_size + roots_size + block_rows * padded_ + strips_size + 2 * cols_ * kPanelRows);
    team.for_each(parts, [&](Index part, int slot) {
      double *block = scratch[slot], *roots = block + block_size, *rows = roots + roots_size;
      double *strips = rows + block_rows * padded_, total = 0;
      std::fill_n(&sums[part * all], all, 0);
      std::fill_n(rows, block_rows * padded_, 0);
      for (Index b = blocks * part / parts; b < blocks * (part + 1) / parts; ++b) {
        team.checkpoint();
        const Index first = b * block_rows, count = std::min(block_rows, X.rows - first);
        for (Index r = 0; r < count; r += kPanelRows) {
          pack_panel<double>(X, first + r, std::min(kPanelRows, count - r), nullptr, block + r * cols_);
          unpack_panel(block + r * cols_, kPanelRows, cols_, rows + r * padded_, padded_);
        }
        total += share(block, first, count, strips + strips_size, roots);
        for (Index k = 0; k < components_; ++k) {
          if (cols_ > 64 && strips_size) team.checkpoint();
          add_block(k, rows, count, roots + k * kPanelRows, strips_size ? strips : nullptr,
                    &sums[part * all + k * size_]);
        }
      }
      totals[part] = total;
    });
    team.for_ranges(components_, grain_for(parts * size_, 1), [&](Index begin, Index end, int) {
      for (Index part = 1; part < parts; ++part)
        for (Index i = begin * size_; i < end * size_; i += kWidth)
          store(&sums[i], load(&sums[i]) + load(&sums[part * all + i]));
      for (Index k = begin; k < end; ++k) write(k, &sums[k * size_]);
    });
    return std::accumulate(totals.begin(), totals.end(), 0.0);
  }

 private:
  template <class Visit>
  UXL_INLINE void for_each_tile(Visit visit) const {
    for (Index left = 0; product_rows_ > 1 && left < cols_; left += kStrip)
      for (Index top = left; top < cols_; top += kWidth) visit(top, left);
  }

  void add_block(Index k, const double* rows, Index count, double* roots, double* strips,
                 double* sums) const {
    Members members;
    Index found = 0;
    Vec<double> weight{};
    for (Index first = 0; first < count; first += kPanelRows, roots += components_ * kPanelRows) {
      if (count - first < kPanelRows) std::fill(roots + count - first, roots + kPanelRows, 0);
      unsigned bits = 0;
      UXL_UNROLL for (Index r = 0; r < kPanelRows; r += kWidth) {
        const Vec<double> root = load(roots + r);
        weight += root * root;
        bits |= lanes_at_least(root, splat(std::numeric_limits<double>::min())) << r;
      }
      for_each_bit(bits, [&](int r) { members.rows[found] = first + r, members.roots[found++] = roots[r]; });
    }
    if (!(members.count = found)) return;
    store(sums, load(sums) + weight);
    double *offsets = sums + kWidth, *squares = offsets + padded_, *tile = squares + padded_;
    for (Index left = 0; left < cols_; left += kStrip)
      with_vectors(cols_ - left, [&](auto vectors) {
        add_offsets<vectors>(rows + left, padded_, members, &anchors_[k * padded_ + left],
                             strips ? strips + left / kStrip * kStripSize : nullptr, offsets + left,
                             squares + left);
      });
    for_each_tile([&](Index top, Index left) {
      with_vectors(top + kWidth - left, [&](auto vectors) {
        add_products<vectors>(strips + top / kStrip * kStripSize + top % kStrip,
                              strips + left / kStrip * kStripSize, found, tile);
      });
      tile += kTile;
    });
  }

  void write(Index k, const double* sums) const {
    weights_[k] = sum_lanes(load(sums));
    std::copy_n(sums + kWidth, cols_, offsets_ + k * cols_);
    double* out = products_ + k * product_rows_ * cols_;
    if (product_rows_ == 1) std::copy_n(sums + kWidth + padded_, cols_, out);
    const double* tile = sums + kWidth + 2 * padded_;
    for_each_tile([&](Index top, Index left) {
      for (Index i = top; i < std::min(cols_, top + kWidth); ++i)
        for (Index j = left; j < std::min(i + 1, left + kStrip); ++j)
          out[i * cols_ + j] = out[j * cols_ + i] = tile[(i - top) * kStrip + j - left];
      tile += kTile;
    });
  }

  const Index components_, cols_, padded_, product_rows_;
  Index size_;
  Buffer<double> anchors_;
  double *weights_, *offsets_, *products_;
};

// The sums under the shares that the mixture gives. Returns the log-likelihood.
template <class S>
double mixture_sums(Strided<S> X_array, In<double> constants, In<double, 2> centres, In<double, 3> factors,
                    In<double> origin, In<double, 2> anchors, Out<double> weights, Out<double, 2> offsets,
                    Out<double, 3> products, int threads) {
  const Matrix<S> X = matrix(X_array);
  const Gaussians gaussians(constants, centres, factors, origin, X.cols);
  require_shape(anchors, "anchors", gaussians.count);
  const ComponentSums sums(X.cols, anchors, weights, offsets, products);
  Team team(threads);
  const auto expect = [&](const double* block, Index, Index count, double* scratch, double* roots) {
    gaussians.terms(block, ceil_div(count, kPanelRows), scratch, roots, team);
    double likelihood = 0;
    for (Index first = 0; first < count; first += kPanelRows) {
      double highest[kPanelRows], totals[kPanelRows];
      normalise_terms<true>(roots + first * gaussians.count, gaussians.count, highest, totals);
      for (Index r = count - first; r < kPanelRows; ++r) highest[r] = 0, totals[r] = 1;
      // A total is at most the number of components, so a panel's product needs one logarithm.
      Vec<double> sum{}, products = splat(1.0);
      UXL_UNROLL for (Index r = 0; r < kPanelRows; r += kWidth) sum += load(highest + r),
          products *= load(totals + r);
      double product = 1;
      UXL_UNROLL for (int lane = 0; lane < kWidth; ++lane) product *= products[lane];
      likelihood += sum_lanes(sum) + std::log(product);
    }
    return likelihood;
  };
  return sums.run(team, X, gaussians.panels(), gaussians.cost(), expect);
}

// The sums under given shares, which have a column for each component.
template <class S>
void shared_sums(Strided<S> X_array, Strided<double> shares_array, In<double, 2> anchors, Out<double> weights,
                 Out<double, 2> offsets, Out<double, 3> products, int threads) {
  const Matrix<S> X = matrix(X_array);
  const Matrix<double> shares = matrix(shares_array);
  require_shape(shares_array, "shares", X.rows, anchors.shape(0));
  const ComponentSums sums(X.cols, anchors, weights, offsets, products);
  Team team(threads);
  const auto read = [&](const double*, Index first, Index count, double*, double* roots) {
    for (Index r = 0; r < count; r += kPanelRows)
      pack_panel<double>(shares, first + r, std::min(kPanelRows, count - r), nullptr,
                         roots + r * shares.cols);
    for (Index i = 0; i < round_up(count, kPanelRows) * shares.cols; i += kWidth)
      store(roots + i, sqrt_lanes(load(roots + i)));
    return 0.0;
  };
  const Index panels = products.shape(1) > 1 || X.cols <= 128 ? kMostBlockRows / kPanelRows : 1;
  sums.run(team, X, panels, shares.cols * 32 + X.cols * (4 + products.shape(1)), read);
}

const Binding binding([](nb::module_& module) {
  define(module, "mixture_sums", mixture_sums<float>, mixture_sums<double>);
  define(module, "shared_sums", shared_sums<float>, shared_sums<double>);
});

}  // namespace
}  // namespace uxl::mixture
