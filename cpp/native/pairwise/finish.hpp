// What turns a pair's sum into a distance or a kernel value.
// Values are read and written in whole vectors.
#pragma once

#include "runtime/elementary.hpp"

namespace uxl {

// In the order of FINISHES in pairwise.py.
enum class Finish { kNone, kRoot, kClip, kExp, kTanh, kPower, kCount };

struct Formula {
  Finish finish;
  double scale, shift;
  unsigned degree;
};

// Returns false if a power has overflowed. Each file has its own copy, since some fuse no products.
template <class T>
static bool finish_values(const Formula& formula, T* values, Index size) {
  const T scale = T(formula.scale), shift = T(formula.shift);
  const auto each = [&](auto function) {
    for (Index k = 0; k < size; k += kLanes<T>) store(values + k, function(load(values + k) * scale + shift));
  };
  Vec<T> zeros{};
  switch (formula.finish) {
    case Finish::kRoot:
      each([](Vec<T> x) { return sqrt_lanes(x); });
      break;
    case Finish::kClip:
      each([](Vec<T> x) { return min(max(x, Vec<T>{}), splat(T(2))); });
      break;
    case Finish::kExp:
      each([](Vec<T> x) { return exp_lanes(x); });
      break;
    case Finish::kTanh:
      each([](Vec<T> x) { return tanh_lanes(x); });
      break;
    case Finish::kPower:
      each([&](Vec<T> x) {
        Vec<T> power = splat(T(1));
        for (unsigned bits = formula.degree; bits; bits >>= 1, x *= x) power = bits & 1 ? power * x : power;
        zeros += power * 0;
        return power;
      });
      break;
    default:
      if (scale != 1 || shift != 0) each([](Vec<T> x) { return x; });
  }
  return sum_lanes(zeros) == 0;
}

}  // namespace uxl
