// Dense columns are packed once, panel after panel, and sparse ones go into an inverted index.
#include "svm/kernel_rows.hpp"

namespace uxl {
namespace {

double self_kernel(const KernelFunction& kernel, double norm) {
  return kernel.of_product(splat(norm), splat(2 * norm))[0];
}

class DenseRows final : public KernelRows {
  static constexpr Index kRows = kPanel<double>, kMost = 4 * kTileRows;

 public:
  DenseRows(Team& team, KernelFunction kernel, Matrix<double> X, const double* origin)
      : team_(team), kernel_(kernel), X_(X), origin_(origin), batch_(kMost * X.cols) {}

  void set_columns(std::span<const int32_t> samples) override {
    const Index count = samples.size(), depth = X_.cols;
    panels_ = ceil_div(count, kRows);
    packed_.reserve(panels_ * kRows * depth);
    norms_.resize(panels_ * kRows);
    team_.for_ranges(panels_, grain_for(depth * kRows, 1), [&](Index begin, Index end, int) {
      for (Index p = begin; p < end; ++p) {
        double* panel = &packed_[p * kRows * depth];
        gather_panel(X_, &samples[p * kRows], std::min(kRows, count - p * kRows), origin_, panel);
        squared_norms_panel(panel, depth, &norms_[p * kRows]);
      }
    });
    by_differences_ =
        kernel_.wants_differences(depth, count ? *std::max_element(norms_.begin(), norms_.end()) : 0);
  }

  void compute(std::span<const int32_t> samples, float* const* out) override {
    const Index depth = X_.cols;
    for (Index first = 0; first < Index(samples.size()); first += kMost) {
      const Index count = std::min<Index>(kMost, samples.size() - first);
      double norms[kMost];
      for (Index k = 0; k < count; ++k) norms[k] = centre(samples[first + k], &batch_[k * depth]);
      const Index grain = ceil_div(1 << 14, Index(count * kRows * cost()));
      team_.for_ranges(panels_, grain, [&](Index begin, Index end, int) {
        alignas(64) double values[kMost * kRows];
        for (Index p = begin; p < end; ++p) {
          kernel_.fill(batch_.data(), norms, count, &packed_[p * kRows * depth], &norms_[p * kRows], depth,
                       by_differences_, values);
          for (Index k = 0; k < count; ++k) UXL_UNROLL for (Index r = 0; r < kRows; r += kLanes<double>) {
              store_as(out[first + k] + p * kRows + r, load(values + k * kRows + r));
            }
        }
      });
    }
  }

  double diagonal(int32_t sample) const override {
    return kernel_.kind == KernelFunction::kRbf ? 1 : self_kernel(kernel_, centre(sample, batch_.data()));
  }

  double cost() const override { return 3 + X_.cols / 16.0; }

  Index batch() const override {
    const Index bytes = panels_ * kRows * X_.cols * sizeof(double);
    if (X_.cols < 32 || bytes < (1 << 19)) return 1;
    return X_.cols < 128 ? kTileRows : X_.cols < 512 ? 2 * kTileRows : kMost;
  }

 private:
  // Returns the squared norm.
  double centre(Index sample, double* to) const {
    Vec<double> lanes{};
    Index c = 0;
    for (; X_.col_stride == 1 && c + kLanes<double> <= X_.cols; c += kLanes<double>) {
      const Vec<double> x = load(X_.row(sample) + c) - load(origin_ + c);
      store(to + c, x);
      lanes += x * x;
    }
    double norm = sum_lanes(lanes);
    for (; c < X_.cols; ++c) to[c] = X_(sample, c) - origin_[c], norm += to[c] * to[c];
    return norm;
  }

  Team& team_;
  const KernelFunction kernel_;
  const Matrix<double> X_;
  const double* origin_;
  Buffer<double> batch_, packed_;
  std::vector<double> norms_;
  Index panels_ = 0;
  bool by_differences_ = false;
};

class SparseRows final : public KernelRows {
 public:
  SparseRows(Team& team, KernelFunction kernel, Csr X) : team_(team), kernel_(kernel), X_(X) {}

  void set_columns(std::span<const int32_t> samples) override {
    index_.build(X_, samples.data(), samples.size());
    products_.assign(team_.size(), std::vector<double>(index_.padded_size()));
  }

  void compute(std::span<const int32_t> samples, float* const* out) override {
    team_.for_each(samples.size(), [&](Index k, int slot) {
      index_.kernel_row(kernel_, X_, samples[k], products_[slot].data(), out[k]);
    });
  }

  double diagonal(int32_t sample) const override { return self_kernel(kernel_, squared_norm(X_, sample)); }

  double cost() const override {
    const double per_row = double(X_.starts[X_.rows]) / X_.rows;
    return 3 + 4 * per_row * per_row / std::max<Index>(X_.cols, 1);
  }

  Index batch() const override { return 1; }

 private:
  Team& team_;
  const KernelFunction kernel_;
  const Csr X_;
  InvertedIndex index_;
  std::vector<std::vector<double>> products_;
};

}  // namespace

std::unique_ptr<KernelRows> kernel_rows(Team& team, KernelFunction kernel, Matrix<double> X,
                                        const double* origin) {
  return std::make_unique<DenseRows>(team, kernel, X, origin);
}

std::unique_ptr<KernelRows> kernel_rows(Team& team, KernelFunction kernel, Csr X) {
  return std::make_unique<SparseRows>(team, kernel, X);
}

}  // namespace uxl
