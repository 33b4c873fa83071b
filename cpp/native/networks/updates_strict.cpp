// One step of Adam or of momentum, from the penalty to the new parameters in one pass over flat arrays.
// Every operation has the type that NumPy gives it in scikit-learn: T for parameters, G for the rest.
#include <cmath>

#include "runtime/module.hpp"
#include "runtime/simd.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// BLAS's threads still spin after a product, so only a long pass gains from ours.
constexpr Index kValuesPerTask = 1 << 18;

template <class Body>
void in_parts(Index count, int threads, Body body) {
  if (count <= kValuesPerTask) return body(0, count, 0);
  Team(threads).for_ranges(count, kValuesPerTask / 2, body);
}

// Calls action with a zero of double if the scalar is `wide`, as NumPy's own are, or else of T.
template <class T, class Action>
void with_width(bool wide, Action action) {
  wide ? action(0.0) : action(T(0));
}

// The mean gradient, from the sum over a batch of this weight.
template <class T, class G, class A>
inline G penalised(G sum, T value, A alpha, G weight) {
  return G(sum + alpha * value) / weight;
}

template <class T, class G>
void adam_step(Out<T> values, In<G> sums, Out<G> means, Out<G> squares, double alpha, bool wide_alpha,
               double weight, double rate, bool wide_rate, double beta_1, double beta_2, double epsilon,
               int threads) {
  require(sums.size() == values.size() && means.size() == values.size() && squares.size() == values.size(),
          "the arrays differ in length");
  with_width<T>(wide_alpha, [&]<class A>(A) {
    with_width<G>(wide_rate, [&]<class R>(R) {
      in_parts(values.size(), threads, [&](Index begin, Index end, int) {
        const G keep_1 = beta_1, take_1 = 1 - beta_1, keep_2 = beta_2, take_2 = 1 - beta_2;
        const G least = epsilon, total = weight;
        const A penalty = alpha;
        const R step = -rate;
        T* const w = values.data();
        G *const m = means.data(), *const v = squares.data();
        const G* const s = sums.data();
        UXL_INDEPENDENT for (Index i = begin; i < end; ++i) {
          const G g = penalised(s[i], w[i], penalty, total);
          const G mean = keep_1 * m[i] + take_1 * g, square = keep_2 * v[i] + take_2 * (g * g);
          m[i] = mean, v[i] = square, w[i] = w[i] + step * mean / (std::sqrt(square) + least);
        }
      });
    });
  });
}

template <class T, class G>
void momentum_step(Out<T> values, In<G> sums, Out<G> velocities, double alpha, bool wide_alpha, double weight,
                   double rate, double momentum, bool nesterov, int threads) {
  require(sums.size() == values.size() && velocities.size() == values.size(), "the arrays differ in length");
  with_width<T>(wide_alpha, [&]<class A>(A) {
    in_parts(values.size(), threads, [&](Index begin, Index end, int) {
      const G keep = momentum, step = rate, total = weight, ahead = nesterov ? keep : 1, again = nesterov;
      const A penalty = alpha;
      T* const w = values.data();
      G* const v = velocities.data();
      const G* const s = sums.data();
      UXL_INDEPENDENT for (Index i = begin; i < end; ++i) {
        const G move = step * penalised(s[i], w[i], penalty, total), velocity = keep * v[i] - move;
        v[i] = velocity, w[i] = w[i] + (ahead * velocity - again * move);
      }
    });
  });
}

const Binding binding([](nb::module_& module) {
  define(module, "adam_step", adam_step<float, float>, adam_step<float, double>, adam_step<double, double>);
  define(module, "momentum_step", momentum_step<float, float>, momentum_step<float, double>,
         momentum_step<double, double>);
});

}  // namespace
}  // namespace uxl
