// Dense columns are packed once, panel after panel, and sparse ones go into an inverted index. The rare
// value that lies within its rounding error of the midpoint between two floats is redone as libsvm does it.
#include "svm/kernel_rows.hpp"

#include <array>

namespace uxl {
namespace {

// Turns products, or squared distances, into a row of kernel values over a list of columns.
class RowWriter {
  using Floats = VectorOf<float, kLanes<double>>::type;
  using Marks = VectorOf<int32_t, kLanes<double>>::type;
  // Past this relative error, libsvm's RBF values are spoilt by cancellation, and are not worth matching.
  static constexpr double kMostError = 0x1p-33;

 public:
  static constexpr Index kRows = kPanel<double>;

  explicit RowWriter(const TrainingSet& set) : set_(set), unit_error_((8 + set.longest_row / 4) * kEpsilon) {}

  // `norms` are the columns' squared norms about the origin, padded to whole panels.
  void set_columns(std::span<const int32_t> samples, std::span<const double> norms, bool by_differences) {
    columns_.assign(samples.begin(), samples.end());
    norms_ = norms.data(), by_differences_ = by_differences, largest_norm_ = 0;
    if (set_.libsvm.function.kind == KernelFunction::kRbf) {
      for (size_t c = 0; c < samples.size(); ++c)
        largest_norm_ = max(largest_norm_, norms[c] + set_.norms[samples[c]]);
    } else {
      lengths_.resize(norms.size());
      std::ranges::transform(norms, lengths_.begin(), [](double norm) { return std::sqrt(norm); });
    }
  }

  // What `write` needs of a row: the relative error of its RBF values, or else the error of its product
  // with a column of unit length.
  double error_of(int32_t sample, double norm) const {
    const KernelFunction& kernel = set_.libsvm.function;
    if (kernel.kind != KernelFunction::kRbf) return set_.exact_products ? 0 : unit_error_ * std::sqrt(norm);
    return min(kMostError, unit_error_ * (1 + kernel.gamma * (norm + set_.norms[sample] + largest_norm_)));
  }

  // Writes the panel of columns that starts at `first`. `sums` and `out` point at that place.
  UXL_INLINE void write(int32_t, double norm, double, Index first, const double* sums, double* out) const {
    const KernelFunction kernel = set_.libsvm.function;
    UXL_UNROLL for (Index r = 0; r < kRows; r += kLanes<double>) {
      store(out + r, value_of(kernel, load(sums + r), norm, first + r));
    }
  }

  UXL_INLINE void write(int32_t sample, double norm, double error, Index first, const double* sums,
                        float* out) const {
    const KernelFunction kernel = set_.libsvm.function;
    const double *norms = norms_ + first, *lengths = lengths_.data();
    const auto of_square = [&](Vec<double> square) __attribute__((always_inline)) {
      const Vec<double> value = kernel.of_square(square);
      return Estimate{value, error * value};
    };
    if (by_differences_) {
      round(sample, first, out,
            [&](Index r) __attribute__((always_inline)) { return of_square(load(sums + r)); });
    } else if (kernel.kind == KernelFunction::kRbf) {
      round(sample, first, out, [&](Index r) __attribute__((always_inline)) {
        return of_square(max(load(norms + r) + norm - 2 * load(sums + r), Vec<double>{}));
      });
    } else {
      round(sample, first, out, [&](Index r) __attribute__((always_inline)) {
        const Vec<double> product = load(sums + r), value = kernel.of_product(product, product);
        return Estimate{value, error_bound(kernel, product, value, error * load(lengths + first + r))};
      });
    }
  }

 private:
  struct Estimate {
    Vec<double> value, error;
  };

  template <class Estimator>
  UXL_INLINE void round(int32_t sample, Index first, float* out, Estimator estimate) const {
    Floats lows[kPanelVectors];
    Marks doubtful{};
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const auto [value, error] = estimate(v * kLanes<double>);
      lows[v] = __builtin_convertvector(value - error, Floats);
      doubtful |= lows[v] != __builtin_convertvector(value + error, Floats);
    }
    UXL_UNROLL for (int v = 0; v < kPanelVectors; ++v)
        std::memcpy(out + v * kLanes<double>, &lows[v], sizeof(Floats));
    const auto words = std::bit_cast<std::array<uint64_t, sizeof(Marks) / 8>>(doubtful);
    uint64_t any = 0;
    UXL_UNROLL for (const uint64_t word : words) any |= word;
    if (any) [[unlikely]]
      for (Index r = 0; r < kRows; r += kLanes<double>) settle(sample, first + r, estimate(r), out + r);
  }

  UXL_INLINE Vec<double> value_of(const KernelFunction& kernel, Vec<double> sum, double norm,
                                  Index column) const {
    return by_differences_ ? kernel.of_square(sum) : kernel.of_product(sum, load(norms_ + column) + norm);
  }

  // A product of zero comes from rows that share no column, and is exact.
  static UXL_INLINE Vec<double> error_bound(const KernelFunction& kernel, Vec<double> product,
                                            Vec<double> value, Vec<double> product_error) {
    const Vec<double> moved = product == 0 ? Vec<double>{} : product_error;
    if (kernel.kind == KernelFunction::kLinear) return moved;
    if (kernel.kind == KernelFunction::kSigmoid)
      return kernel.gamma * moved + 64 * kEpsilon * abs_lanes(value);
    return abs_lanes(kernel.of_product(product + moved, moved) - value) +
           4 * kEpsilon * kernel.degree * abs_lanes(value);
  }

  __attribute__((noinline)) void settle(int32_t sample, Index first, Estimate estimate, float* out) const {
    const auto [values, errors] = estimate;
    for (Index r = 0; r < std::min<Index>(kLanes<double>, columns_.size() - first); ++r) {
      if (out[r] == float(values[r] + errors[r])) continue;
      const int32_t other = columns_[first + r];
      const double theirs = set_.libsvm.of_product(set_.libsvm.dot(set_.X, sample, set_.X, other),
                                                   set_.norms[sample], set_.norms[other]);
      out[r] = float(std::abs(theirs - values[r]) <= errors[r] ? theirs : values[r]);
    }
  }

  const TrainingSet& set_;
  const double unit_error_;
  std::vector<int32_t> columns_;
  std::vector<double> lengths_;
  const double* norms_ = nullptr;
  double largest_norm_ = 0;
  bool by_differences_ = false;
};

class DenseRows final : public KernelRows {
  static constexpr Index kRows = kPanel<double>, kMost = kMostBatchRows;

 public:
  DenseRows(Team& team, const TrainingSet& set)
      : KernelRows(set), team_(team), X_(set.X.dense), writer_(set), batch_(kMost * X_.cols) {}

  void set_columns(std::span<const int32_t> samples) override {
    const Index count = samples.size(), depth = X_.cols;
    panels_ = ceil_div(count, kRows);
    packed_.reserve(panels_ * kRows * depth);
    norms_.resize(panels_ * kRows);
    team_.for_ranges(panels_, grain_for(depth * kRows, 1), [&](Index begin, Index end, int) {
      for (Index p = begin; p < end; ++p) {
        double* panel = &packed_[p * kRows * depth];
        gather_panel(X_, &samples[p * kRows], std::min(kRows, count - p * kRows), set.origin, panel);
        squared_norms_panel(panel, depth, &norms_[p * kRows]);
      }
    });
    by_differences_ = set.libsvm.function.wants_differences(depth, count ? std::ranges::max(norms_) : 0);
    writer_.set_columns(samples, norms_, by_differences_);
  }

  void compute(std::span<const int32_t> samples, float* const* out) override { fill(samples, out); }
  void compute(std::span<const int32_t> samples, double* const* out) override { fill(samples, out); }

  Index batch() const override {
    const Index bytes = panels_ * kRows * X_.cols * sizeof(double);
    if (X_.cols < 32 || bytes < (1 << 19)) return 1;
    return X_.cols < 128 ? kTileRows : X_.cols < 512 ? 2 * kTileRows : kMost;
  }

 private:
  template <class T>
  void fill(std::span<const int32_t> samples, T* const* out) {
    const Index depth = X_.cols;
    const auto add_up = by_differences_ ? squared_distances_panel<double> : multiply_panel<double>;
    for (Index first = 0; first < Index(samples.size()); first += kMost) {
      const Index count = std::min<Index>(kMost, samples.size() - first);
      double norms[kMost], errors[kMost];
      for (Index k = 0; k < count; ++k) {
        norms[k] = centre(samples[first + k], &batch_[k * depth]);
        errors[k] = writer_.error_of(samples[first + k], norms[k]);
      }
      const auto fill_panels = [&](Index begin, Index end, int) {
        alignas(64) double sums[kMost * kRows];
        for (Index p = begin; p < end; ++p) {
          add_up(batch_.data(), count, depth, &packed_[p * kRows * depth], depth, sums);
          for (Index k = 0; k < count; ++k)
            writer_.write(samples[first + k], norms[k], errors[k], p * kRows, sums + k * kRows,
                          out[first + k] + p * kRows);
        }
      };
      if (const Index grain = ceil_div(1 << 14, Index(count * kRows * set.cost())); panels_ > grain)
        team_.for_ranges(panels_, grain, fill_panels);
      else
        fill_panels(0, panels_, 0);
    }
  }

  // Returns the squared norm.
  double centre(Index sample, double* to) const {
    Vec<double> lanes{};
    Index c = 0;
    for (; c + kLanes<double> <= X_.cols; c += kLanes<double>) {
      const Vec<double> x = load(X_.row(sample) + c) - load(set.origin + c);
      store(to + c, x);
      lanes += x * x;
    }
    double norm = sum_lanes(lanes);
    for (; c < X_.cols; ++c) to[c] = X_(sample, c) - set.origin[c], norm += to[c] * to[c];
    return norm;
  }

  Team& team_;
  const Matrix<double> X_;
  RowWriter writer_;
  Buffer<double> batch_, packed_;
  std::vector<double> norms_;
  Index panels_ = 0;
  bool by_differences_ = false;
};

class SparseRows final : public KernelRows {
 public:
  SparseRows(Team& team, const TrainingSet& set) : KernelRows(set), team_(team), writer_(set) {}

  void set_columns(std::span<const int32_t> samples) override {
    index_.build(set.X.sparse, samples.data(), samples.size());
    products_.assign(team_.size(), std::vector<double>(index_.norms().size()));
    writer_.set_columns(samples, index_.norms(), false);
  }

  void compute(std::span<const int32_t> samples, float* const* out) override { fill(samples, out); }
  void compute(std::span<const int32_t> samples, double* const* out) override { fill(samples, out); }

  Index batch() const override { return 1; }

 private:
  template <class T>
  void fill(std::span<const int32_t> samples, T* const* out) {
    team_.for_each(samples.size(), [&](Index k, int slot) {
      std::vector<double>& products = products_[slot];
      index_.add_products(set.X.sparse, samples[k], products.data());
      const double norm = set.norms[samples[k]], error = writer_.error_of(samples[k], norm);
      for (size_t first = 0; first < products.size(); first += RowWriter::kRows) {
        writer_.write(samples[k], norm, error, first, &products[first], out[k] + first);
        UXL_UNROLL for (Index r = 0; r < RowWriter::kRows; r += kLanes<double>) {
          store(&products[first + r], Vec<double>{});
        }
      }
    });
  }

  Team& team_;
  RowWriter writer_;
  InvertedIndex index_;
  std::vector<std::vector<double>> products_;
};

}  // namespace

TrainingSet::TrainingSet(Team& team, const LibsvmKernel& libsvm, Points points, const double* origin)
    : libsvm(libsvm), X(points), origin(origin), norms(X.rows), diagonal(X.rows), longest_row(X.cols) {
  const auto start = [&](Index i) { return X.is_sparse ? Index(X.sparse.starts[i]) : i * X.cols; };
  if (X.is_sparse) {
    longest_row = 0;
    for (Index i = 0; i < X.rows; ++i) longest_row = std::max(longest_row, start(i + 1) - start(i));
  }
  team.for_ranges(X.rows, grain_for(longest_row, 1), [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      norms[i] = libsvm.dot(X, i, X, i);
      diagonal[i] = libsvm.of_product(norms[i], norms[i], norms[i]);
    }
  });
  const double* values = X.is_sparse ? X.sparse.values : X.dense.data;
  exact_products = libsvm.function.kind != KernelFunction::kRbf &&
                   std::ranges::all_of(norms, [](double norm) { return norm < 0x1p44; }) &&
                   std::all_of(values, values + start(X.rows),
                               [](double value) { return double(int64_t(16 * value)) == 16 * value; });
}

double TrainingSet::cost() const {
  if (!X.is_sparse) return 3 + X.cols / 16.0;
  const double per_row = double(X.sparse.starts[X.rows]) / X.rows;
  return 3 + 4 * per_row * per_row / std::max<Index>(X.cols, 1);
}

std::unique_ptr<KernelRows> kernel_rows(Team& team, const TrainingSet& set) {
  if (set.X.is_sparse) return std::make_unique<SparseRows>(team, set);
  return std::make_unique<DenseRows>(team, set);
}

}  // namespace uxl
