// Votes are counted in lanes, a row in each. Probabilities are coupled a row at a time, from as many rows'
// values as fit in a small buffer.
#include "svm/decisions.hpp"

namespace uxl {

Magnitudes::Magnitudes(const Prediction& model, double largest_norm)
    : kernel(model.libsvm.function), largest_norm(largest_norm), weights(model.classes.count) {
  const Classes& classes = model.classes;
  if (model.answer == kProbabilities) return;  // they are smooth at a tie
  std::vector<double> largest(classes.total());
  for (Index k = 0; k < classes.count - 1; ++k) {
    const double* row = model.coefficients + k * classes.total();
    for (Index s = 0; s < classes.total(); ++s) largest[s] = max(largest[s], std::abs(row[s]));
  }
  for (Index label = 0; label < classes.count; ++label)
    for (Index s = classes.starts[label]; s < classes.starts[label + 1]; ++s) weights[label] += largest[s];
}

double Magnitudes::error_for(double norm) const {
  constexpr double kUnit = 64 * kEpsilon;
  if (kernel.kind == KernelFunction::kRbf) return kUnit * (1 + kernel.gamma * largest_norm);
  const double product = std::sqrt(norm * largest_norm),
               base = kernel.gamma * product + std::abs(kernel.coef0);
  if (kernel.kind == KernelFunction::kPolynomial) return kUnit * kernel.raised(splat(base))[0];
  return kUnit * (kernel.kind == KernelFunction::kLinear ? product : base);
}

Decider::Decider(Team& team, const Prediction& model, const Magnitudes& magnitudes)
    : team_(team),
      model_(model),
      classes_(model.classes),
      magnitudes_(magnitudes),
      strip_(classes_.count * kRows),
      by_class_(classes_.count * kRows) {}

template <int kVectors>
void Decider::fill_strip(Index i, Index from_row) {
  const double *held = held_ + from_row, *coefficients = model_.coefficients;
  const bool holds_sums = model_.holds_sums();
  Vec<double> zero_if_finite{};
  if (i % 16 == 15) team_.checkpoint();
  for (Index j = i + 1, pair = classes_.pair(i, j); j < classes_.count; ++j, ++pair) {
    Vec<double> sums[kVectors];
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[v] = holds_sums ? load(held + pair * kRows + v * kLanes<double>) : Vec<double>{};
    }
    const auto add = [&](Index own, Index row) __attribute__((always_inline)) {
      const double* factors = coefficients + row * classes_.total();
      for (Index s = classes_.starts[own], end = classes_.starts[own + 1]; s < end; ++s)
        UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[v] += factors[s] * load(held + s * kRows + v * kLanes<double>);
        }
    };
    if (!holds_sums) add(i, j - 1), add(j, i);
    Vec<double> total{};
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vec<double> value = sums[v] + model_.intercepts[pair];
      store(&strip_[(j - i - 1) * kRows + from_row + v * kLanes<double>], value);
      total += value;
    }
    zero_if_finite += 0 * total;
  }
  all_finite &= sum_lanes(zero_if_finite) == 0;
}

void Decider::settle_signs(Index i) {
  for (Index r = 0; r < count_; r += kLanes<double>) {
    const Vec<double> errors = load(errors_ + r);
    const unsigned used = (1u << std::min<Index>(kLanes<double>, count_ - r)) - 1;
    for (Index j = i + 1; j < classes_.count; ++j) {
      double* values = &strip_[(j - i - 1) * kRows + r];
      const Vec<double> ours = load(values),
                        bound = (magnitudes_.weights[i] + magnitudes_.weights[j]) * errors;
      const unsigned doubts = used & lanes_at_least(bound, abs_lanes(ours));
      if (!doubts) continue;
      Vec<double> theirs{};
      for (const auto& [own, other] : {std::pair(i, j), std::pair(j, i)})
        theirs = LibsvmKernel::add_products(theirs, model_.coefficients + classes_.against(own, other),
                                            libsvm_values(own, r, doubts), classes_.size(own));
      theirs += model_.intercepts[classes_.pair(i, j)];
      store(values, ((abs_lanes(ours) <= bound) & (abs_lanes(theirs) <= 2 * bound)) ? theirs : ours);
    }
  }
}

const double* Decider::libsvm_values(Index label, Index from_row, unsigned lanes) {
  if (known_lanes_.empty()) {
    known_lanes_.resize(kPanelVectors * classes_.count);
    libsvm_values_.reserve(kRows * classes_.total());
    difference_.reserve(model_.X.is_sparse ? 0 : model_.X.cols);
  }
  const Index begin = classes_.starts[label], count = classes_.size(label);
  double* values = libsvm_values_.data() + from_row * classes_.total() + begin * kLanes<double>;
  unsigned& known = known_lanes_[label * kPanelVectors + from_row / kLanes<double>];
  if (!known) std::fill_n(values, count * kLanes<double>, 0.0);
  for_each_bit(lanes & ~known, [&](int lane) {
    for (Index s = 0; s < count; ++s) {
      if (s % 256 == 255) team_.checkpoint();
      values[s * kLanes<double> + lane] = model_.libsvm.between(
          model_.X, first_ + from_row + lane, model_.vectors, begin + s, difference_.data());
    }
  });
  known |= lanes;
  return values;
}

void Decider::decide(Index first, Index count, const double* held, const double* norms) {
  first_ = first, count_ = count, held_ = held;
  if (model_.answer == kProbabilities) return write_probabilities();
  known_lanes_.clear();
  for (Index r = 0; r < count; ++r) errors_[r] = magnitudes_.error_for(norms[r]);
  if (model_.answer == kWinner) return write_winners();
  for (Index i = 0; i < classes_.count - 1; ++i) {
    fill_strip<kPanelVectors>(i, 0);
    settle_signs(i);
    unpack_panel(strip_.data(), count, classes_.count - 1 - i,
                 model_.out + first * classes_.pairs() + classes_.pair(i, i + 1), classes_.pairs());
  }
}

void Decider::write_winners() {
  double* votes = by_class_.data();
  std::fill_n(votes, classes_.count * kRows, 0.0);
  for (Index i = 0; i < classes_.count - 1; ++i) {
    fill_strip<kPanelVectors>(i, 0);
    settle_signs(i);
    for (Index r = 0; r < count_; r += kLanes<double>) {
      Vec<double> own = load(votes + i * kRows + r);
      for (Index j = i + 1; j < classes_.count; ++j) {
        const Vec<double> won = load(&strip_[(j - i - 1) * kRows + r]) > 0 ? splat(1.0) : Vec<double>{};
        own += won;
        store(votes + j * kRows + r, load(votes + j * kRows + r) + (1 - won));
      }
      store(votes + i * kRows + r, own);
    }
  }
  for (Index r = 0; r < count_; r += kLanes<double>) {
    Vec<double> most = load(votes + r), winner{};
    for (Index label = 1; label < classes_.count; ++label) {
      const Vec<double> own = load(votes + label * kRows + r);
      winner = own > most ? splat(double(label)) : winner, most = max(most, own);
    }
    for (Index k = r; k < std::min<Index>(count_, r + kLanes<double>); ++k)
      model_.out[first_ + k] = winner[k - r];
  }
}

void Decider::write_probabilities() {
  constexpr Index kMostValues = 1 << 18;
  const Index pairs = classes_.pairs();
  const Index rows = std::bit_floor(size_t(std::clamp<Index>(kMostValues / pairs, 1, kLanes<double>)));
  by_pair_.reserve(rows * pairs);
  for (Index from = 0; from < count_; from += rows) {
    const Index count = std::min(rows, count_ - from);
    for (Index i = 0; i < classes_.count - 1; ++i) {
      fill_strip<1>(i, from - from % kLanes<double>);
      unpack_panel(&strip_[from], count, classes_.count - 1 - i, &by_pair_[classes_.pair(i, i + 1)], pairs);
    }
    for (Index r = 0; r < count; ++r)
      couple(&by_pair_[r * pairs], model_.slopes, model_.offsets, classes_.count, by_class_.data(),
             model_.out + (first_ + from + r) * classes_.count);
  }
}

}  // namespace uxl
