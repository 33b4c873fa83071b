// Elementary functions of a vector, right to about one unit in the last place.
#pragma once

#include "runtime/simd.hpp"

namespace uxl {

// exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, and exp(r) by its series. A result too small for a normal
// number is zero, and one within a factor of two of overflow is infinite.
template <class V>
UXL_INLINE V exp_lanes(V x) {
  using T = Element<V>;
  using Bits = Vec<std::make_unsigned_t<Int<T>>>;
  constexpr bool kDouble = std::is_same_v<T, double>;
  constexpr int kMantissa = kDouble ? 52 : 23, kTerms = kDouble ? 13 : 7;
  constexpr T kLowest = kDouble ? -708 : -87, kHighest = kDouble ? 709 : 88;
  constexpr T kLn2High = kDouble ? 0x1.62e42feep-1 : 0x1.62ep-1;
  constexpr T kLn2Low = T(0.693147180559945309417232121458L - kLn2High);
  // Adding this rounds to an integer, which lands in the low bits together with the exponent's bias.
  constexpr T kRounder = kDouble ? 0x1.8p52 + 1023 : 0x1.8p23 + 127;
  const V shifted = x * T(1.442695040888963407) + kRounder, n = shifted - kRounder;
  const V r = x - n * kLn2High - n * kLn2Low;
  // Two terms at a time, which halves the chain of steps that wait for each other.
  double factorial = 1;
  UXL_UNROLL for (int k = 2; k <= kTerms; ++k) factorial *= k;
  const V square = r * r;
  V series = r * T(1 / factorial) + T(kTerms / factorial);
  UXL_UNROLL for (int k = kTerms - 2; k >= 3; k -= 2) {
    factorial /= (k + 2) * (k + 1);
    series = series * square + (r * T(1 / factorial) + T(k / factorial));
  }
  series = 1 + (series * square + r);
  const V result = series * V(Bits(shifted) << kMantissa);
  return x < kLowest ? V{} : x > kHighest ? splat(kInfinity<T>) : result;
}

// log(x) for a positive, normal x, as n ln(2) + 2 atanh(s), where 2^n is the power of two nearest to x.
UXL_INLINE Vec<double> log_lanes(Vec<double> x) {
  using V = Vec<double>;
  using Bits = Vec<uint64_t>;
  constexpr int kTerms = 11;
  const Bits exponent = Bits(x * 1.414213562373095049) >> 52;
  const V power = V(exponent << 52), n = V(exponent | Bits(splat(0x1p52))) - (0x1p52 + 1023);
  const V s = (x - power) / (x + power), square = s * s;
  V series = splat(2. / (2 * kTerms - 1));
  UXL_UNROLL for (int k = kTerms - 1; k >= 1; --k) series = series * square + 2. / (2 * k - 1);
  return n * 0.693147180559945309417 + s * series;
}

// Near zero the quotient would cancel, so the series takes over.
template <class V>
UXL_INLINE V tanh_lanes(V x) {
  using T = Element<V>;
  constexpr T kSmallSquare = std::is_same_v<T, double> ? 0.0025 : 0.16;
  const V s = x * x, tail = T(-17. / 315) + s * (T(62. / 2835) - s * T(1382. / 155925));
  const V series = x * (1 + s * (T(-1. / 3) + s * (T(2. / 15) + s * tail)));
  return s < kSmallSquare ? series : 1 - 2 / (exp_lanes(2 * x) + 1);
}

}  // namespace uxl
