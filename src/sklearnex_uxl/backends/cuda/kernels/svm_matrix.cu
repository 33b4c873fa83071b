// The whole kernel matrix, in float32 as libsvm holds it, with a warp for each run of tiles. A value that
// lies within its rounding error of the midpoint between two floats is listed, for the host to settle.
#include "panels.cuh"

// `KernelFunction` of operations/svm.py. `unit_error` is that of a product of rows of unit length.
struct Function {
  Index kind, degree;
  double gamma, coef0, unit_error;
};
enum Kind { kLinear, kPolynomial, kRbf, kSigmoid };

struct Doubts {
  Bits* count;
  Index *places, room;
};

struct Estimate {
  double value, error;
};

constexpr double kEpsilon = 0x1p-52;
// Past this relative error, libsvm's RBF values are spoilt by cancellation, and are not worth matching.
constexpr double kMostError = 0x1p-33;

DEVICE double raised(double base, Index degree) {
  double power = 1;
  for (; degree > 0; degree /= 2, base *= base)
    if (degree % 2) power *= base;
  return power;
}

// `sum` is a squared distance for the RBF kernel, and else a product. The norms are squared.
__device__ __noinline__ Estimate of_product(double sum, double norm, double other_norm, Function f) {
  const double moved = sum == 0 ? 0 : f.unit_error * sqrt(norm) * sqrt(other_norm),
               base = sum * f.gamma + f.coef0;
  if (f.kind == kLinear) return {sum, moved};
  const double slip = f.gamma * moved + (FUSES ? kEpsilon * fabs(sum * f.gamma) : 0);
  if (f.kind == kSigmoid) return {tanh(base), slip + 8 * kEpsilon * fabs(tanh(base))};
  const double value = raised(base, f.degree);
  return {
      value,
      slip ? raised(fabs(base) + slip, f.degree) - fabs(value) + 4 * kEpsilon * f.degree * fabs(value) : 0};
}

DEVICE Estimate estimate(double sum, double norm, double other_norm, const Function& f) {
  if constexpr (kNorm == kProducts) return of_product(sum, norm, other_norm, f);
  const double value = exp(-f.gamma * sum),
               error = 4 * kEpsilon + 2 * f.unit_error * f.gamma * (norm + other_norm);
  return {value, error < kMostError ? error * value : 0};
}

// The matrix has whole panels of rows and of columns, and so has `norms`. Overflow counts as endless doubts.
TILE_KERNEL fill(Tasks tasks, Panels X, Index parts, const double* norms, Function function, float* matrix,
                 Doubts doubts) {
  if (tasks.own() >= tasks.last) return;
  const Index own = tasks.own() / parts, pitch = Index(X.count()) * kWarp;
  for (Index panel = tasks.own() % parts; panel < X.count(); panel += parts) {
    const Tile tile(X, own, X, panel);
    UNROLL for (int i = 0; i < kOwn; ++i) {
      struct alignas(16) {
        float values[kOthers];
      } rounded;
      const Index row = own_row(own, i);
      UNROLL for (int j = 0; j < kOthers; ++j) {
        const Index column = other_row(panel, j);
        const Estimate found = estimate(tile.sums[i][j], norms[row], norms[column], function);
        const float high = float(found.value + found.error);
        rounded.values[j] = float(found.value - found.error);
        if (rounded.values[j] - high == 0 || row > column || column >= X.rows) continue;
        const Bits slot = atomicAdd(doubts.count, Bits(fabsf(high) < 3e38f ? 1 : doubts.room + 1));
        if (slot < doubts.room) doubts.places[slot] = row * pitch + column;
      }
      *reinterpret_cast<decltype(rounded)*>(matrix + row * pitch + other_row(panel, 0)) = rounded;
    }
  }
}

KERNEL settle(const Index* places, const float* values, Index count, float* matrix, Index pitch) {
  if (thread_number() >= count) return;
  const Index place = places[thread_number()];
  matrix[place] = matrix[place % pitch * pitch + place / pitch] = values[thread_number()];
}
