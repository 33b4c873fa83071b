// The kernel matrix of a few samples, kept for all the problems that are posed on them. A row is computed
// when it is first wanted, and each problem picks its columns from it.
#pragma once

#include "svm/kernel_rows.hpp"

namespace uxl {

class SharedRows final : public KernelRows {
 public:
  // Up to this many samples, nearly every row will be wanted, and all are computed together.
  static constexpr Index kFewSamples = 128;

  explicit SharedRows(KernelRows& source) : KernelRows(source.set), source_(source) {}

  // The source must be left alone until the next call.
  void share(std::span<const int32_t> samples) {
    samples_.assign(samples.begin(), samples.end());
    stride_ = round_up(samples.size(), kPanel<double>);
    place_.resize(set.X.rows);
    for (size_t k = 0; k < samples.size(); ++k) place_[samples[k]] = int32_t(k);
    source_.set_columns(samples);
    singles_.known.assign(samples.size(), false), doubles_.known.assign(samples.size(), false);
  }

  void set_columns(std::span<const int32_t> samples) override {
    columns_.clear();
    for (const int32_t sample : samples) columns_.push_back(place_[sample]);
  }

  void compute(std::span<const int32_t> samples, float* const* out) override { pick(singles_, samples, out); }
  void compute(std::span<const int32_t> samples, double* const* out) override {
    pick(doubles_, samples, out);
  }

  Index batch() const override { return Index(samples_.size()) <= kFewSamples ? 1 : source_.batch(); }

 private:
  template <class T>
  struct Table {
    Buffer<T> values;
    std::vector<char> known;
    std::vector<T*> rows;
  };

  template <class T>
  void learn(Table<T>& table, std::span<const int32_t> samples) {
    table.values.reserve(samples_.size() * stride_);
    missing_.clear(), table.rows.clear();
    for (const int32_t sample : Index(samples_.size()) <= kFewSamples ? samples_ : samples)
      if (!std::exchange(table.known[place_[sample]], true))
        missing_.push_back(sample), table.rows.push_back(&table.values[place_[sample] * stride_]);
    source_.compute(missing_, table.rows.data());
  }

  template <class T>
  void pick(Table<T>& table, std::span<const int32_t> samples, T* const* out) {
    const Index count = columns_.size();
    for (size_t k = 0; k < samples.size(); ++k) {
      if (!table.known[place_[samples[k]]]) learn(table, samples);
      const T* row = &table.values[place_[samples[k]] * stride_];
      T* to = out[k];
      for (Index c = 0; c < count; ++c) to[c] = row[columns_[c]];
    }
  }

  KernelRows& source_;
  std::vector<int32_t> samples_, place_, columns_, missing_;
  Index stride_ = 0;
  Table<float> singles_;
  Table<double> doubles_;
};

}  // namespace uxl
