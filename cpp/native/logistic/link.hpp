// What the logistic loss makes of a vector of rows' scores. One output is the binary loss, and more are
// the multinomial one. Scores lie by output, scores[output][row], and are replaced by their derivatives.
#pragma once

#include "runtime/elementary.hpp"

namespace uxl::logistic {

constexpr Index kBlockRows = 64;

// log(1 + x) for x >= 0, as n ln(2) + 2 atanh(s), where 2^n is the power of two nearest to 1 + x.
template <class V>
UXL_INLINE V log1p_lanes(V x) {
  using T = Element<V>;
  using Bits = Vec<std::make_unsigned_t<Int<T>>>;
  constexpr bool kDouble = std::is_same_v<T, double>;
  constexpr int kMantissa = kDouble ? 52 : 23, kTerms = kDouble ? 11 : 5;
  constexpr T kWhole = kDouble ? 0x1p52 : 0x1p23, kBias = kDouble ? 1023 : 127;
  const Bits exponent = Bits((x + 1) * T(1.414213562373095049)) >> kMantissa;
  const V power = V(exponent << kMantissa), n = V(exponent | Bits(splat(kWhole))) - (kWhole + kBias);
  const V s = (x + (1 - power)) / (x + (1 + power)), square = s * s;
  const auto pair = [square](int k) { return square * T(2. / (2 * k - 1)) + T(2. / (2 * k - 3)); };
  V series = pair(kTerms);
  UXL_UNROLL for (int k = kTerms - 2; k >= 3; k -= 2) series = series * (square * square) + pair(k);
  return n * T(0.693147180559945309417) + s * (series * square + 2);
}

// exp(x) for x <= 0. It is zero well before it is subnormal, since products with those are very slow.
template <class V>
UXL_INLINE V decay(V x) {
  constexpr Element<V> kNegligible = sizeof(Element<V>) == 8 ? -600 : -64;
  return x < kNegligible ? V{} : exp_lanes(max(x, splat(kNegligible)));
}

// Replaces each score by exp(score - largest), and returns their sum.
template <class T>
UXL_INLINE Vec<T> exponentiate(T* scores, Index outputs, Vec<T>& largest) {
  largest = load(scores);
  for (Index k = 1; k < outputs; ++k) largest = max(largest, load(scores + k * kBlockRows));
  Vec<T> total{};
  for (Index k = 0; k < outputs; ++k) {
    const Vec<T> share = decay(load(scores + k * kBlockRows) - largest);
    store(scores + k * kBlockRows, share);
    total += share;
  }
  return total;
}

// Leaves the derivative of the weighted loss by each score, and returns that loss.
template <class T>
UXL_INLINE Vec<T> differentiate(T* scores, Index outputs, Vec<T> label, Vec<T> weight) {
  const Vec<T> zero{};
  if (outputs == 1) {
    const Vec<T> sign = 1 - 2 * label, against = sign * load(scores);
    const Vec<T> odds = decay(min(against, -against));
    store(scores, sign * weight * (against > 0 ? zero + 1 : odds) / (1 + odds));
    return weight * (max(against, zero) + log1p_lanes(odds));
  }
  Vec<T> own{}, largest;
  for (Index k = 0; k < outputs; ++k) own = label == T(k) ? load(scores + k * kBlockRows) : own;
  const Vec<T> total = exponentiate(scores, outputs, largest), scale = weight / total;
  for (Index k = 0; k < outputs; ++k)
    store(scores + k * kBlockRows, load(scores + k * kBlockRows) * scale - (label == T(k) ? weight : zero));
  return weight * (largest - own + log1p_lanes(total - 1));
}

// The model's scores are followed by those of a direction. Leaves the second derivative times the latter.
template <class T>
UXL_INLINE void curve(T* scores, Index outputs, Vec<T> weight) {
  const T* steps = scores + outputs * kBlockRows;
  if (outputs == 1) {
    const Vec<T> score = load(scores), odds = decay(min(score, -score));
    return store(scores, weight * load(steps) * odds / ((1 + odds) * (1 + odds)));
  }
  Vec<T> largest, mean{};
  const Vec<T> inverse = 1 / exponentiate(scores, outputs, largest);
  for (Index k = 0; k < outputs; ++k) mean += load(scores + k * kBlockRows) * load(steps + k * kBlockRows);
  for (Index k = 0; k < outputs; ++k) {
    const Vec<T> probability = load(scores + k * kBlockRows) * inverse;
    store(scores + k * kBlockRows, weight * probability * (load(steps + k * kBlockRows) - mean * inverse));
  }
}

}  // namespace uxl::logistic
