// For X close to W F', what pulls on W: X F, or (X / W F') F under the Kullback-Leibler divergence. W F' is
// never stored: sparse X needs it only at its entries, and dense X takes it a panel at a time.
#include <numeric>

#include "runtime/elementary.hpp"
#include "runtime/module.hpp"
#include "runtime/panel.hpp"
#include "runtime/team.hpp"

namespace uxl {
namespace {

// Adds up kVectors vectors of each listed row of F, times its value.
template <int kVectors, class T>
void gather(const T* F, Index width, Index from, const int32_t* rows, const T* values, Index count, T* out) {
  for (; from + kVectors * kLanes<T> <= width; from += kVectors * kLanes<T>) {
    Vec<T> sums[kVectors] = {};
    for (Index e = 0; e < count; ++e)
      UXL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] +=
          values[e] * load(F + rows[e] * width + from + v * kLanes<T>);
    UXL_UNROLL for (int v = 0; v < kVectors; ++v) store(out + from + v * kLanes<T>, sums[v]);
  }
  if constexpr (kVectors > 1) {
    if (from < width) gather<kVectors - 1>(F, width, from, rows, values, count, out);
  }
}

// With a `floor` above zero, X is divided by W F', or by the floor if that is greater. If `out` has no rows,
// it returns the sum of x (log(that ratio) - 1), over the entries above the floor.
template <class T>
double sparse_numerators(In<T> values, In<int32_t> columns, In<int32_t> starts, In<T, 2> W, In<T, 2> F,
                         double floor, Out<T, 2> out, int threads) {
  const bool measures = out.shape(0) == 0 && floor > 0;
  const Compressed<T> X = compressed(values, columns, starts, F.shape(0));
  const Index count = F.shape(1), width = round_up(count, kLanes<T>);
  require(count >= 1, "there must be components");
  require_shape(W, "W", X.rows, count), require_shape(out, "out", measures ? 0 : X.rows, count);
  Team team(threads);
  const Buffer<T> padded(X.cols * width);
  team.for_ranges(X.cols, grain_for(4 * width, 1), [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j)
      store(&padded[(j + 1) * width - kLanes<T>], Vec<T>{}),
          std::copy_n(F.data() + j * count, count, &padded[j * width]);
  });
  std::vector<Buffer<T>> buffers(team.size());
  const Index grain = grain_for(width * (1 + X.entries() / (X.rows + 1)), 1);
  std::vector<double> measured(ceil_div(X.rows, grain));
  team.for_ranges(X.rows, grain, [&](Index begin, Index end, int slot) {
    double sum_of_logs = 0;
    for (Index i = begin; i < end; ++i) {
      const Index length = X.starts[i + 1] - X.starts[i];
      const int32_t* const rows = X.indices + X.starts[i];
      const T* const x = X.values + X.starts[i];
      buffers[slot].reserve(width + length);
      T *const own = buffers[slot].data(), *const ratios = own + width;
      if (floor > 0) store(ratios - kLanes<T>, Vec<T>{}), std::copy_n(W.data() + i * count, count, own);
      for (Index e = 0; floor > 0 && e < length; ++e) {
        Vec<T> sum{};
        for (Index k = 0; k < width; k += kLanes<T>)
          sum += load(own + k) * load(&padded[rows[e] * width + k]);
        ratios[e] = x[e] / max(sum_lanes(sum), T(floor));
        if (measures && x[e] > floor) sum_of_logs += x[e] * (std::log(double(ratios[e])) - 1);
      }
      if (measures) continue;
      gather<8>(padded.data(), width, 0, rows, floor > 0 ? ratios : x, length, own);
      std::copy_n(own, count, out.data() + i * count);
    }
    measured[begin / grain] = sum_of_logs;
  });
  return std::accumulate(measured.begin(), measured.end(), 0.0);
}

// That sum for the first `rows` lanes of two panels.
template <class T>
double measure_panel(const T* x, const T* model, Index depth, Index rows, double floor) {
  double lanes[kPanel<T>] = {};
  for (Index at = 0; at < depth * kPanel<T>; at += kLanes<double>) {
    const Vec<double> own = load_as<double>(x + at),
                      logs = log_lanes(own / max(load_as<double>(model + at), splat(floor)));
    store(lanes + at % kPanel<T>,
          load(lanes + at % kPanel<T>) + (own > floor ? own * (logs - 1) : Vec<double>{}));
  }
  return std::accumulate(lanes, lanes + rows, 0.0);
}

template <class T>
double dense_numerators(Strided<T> X_array, In<T, 2> W_array, In<T, 2> F, double floor, Out<T, 2> out,
                        int threads) {
  const bool measures = out.shape(0) == 0 && floor > 0;
  constexpr Index kPanels = 8, kRows = kPanels * kPanel<T>, kDepth = 192;
  const Matrix<T> X = matrix(X_array);
  const Index count = F.shape(1), size = count * kPanel<T>;
  require(count >= 1, "there must be components");
  require_shape(F, "F", X.cols, count), require_shape(W_array, "W", X.rows, count),
      require_shape(out, "out", measures ? 0 : X.rows, count);
  const Matrix<T> W{W_array.data(), X.rows, count, count, 1};
  Team team(threads);
  // F' in pieces, [piece][component][kDepth].
  const Index pieces = ceil_div(X.cols, kDepth), blocks = ceil_div(X.rows, kRows);
  const Buffer<T> transposed(pieces * count * kDepth);
  team.for_ranges(X.cols, 4 * kDepth, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j)
      for (Index k = 0; k < count; ++k)
        transposed[(j / kDepth * count + k) * kDepth + j % kDepth] = F.data()[j * count + k];
  });
  // A few long rows are shared out by their columns too.
  const Index parts = std::max<Index>(1, std::min(32 / (blocks + 1), pieces / 4));
  const Buffer<T> partial((parts - 1) * X.rows * count);
  std::vector<double> measured(blocks * parts);
  Scratch<T> scratch(team, (2 * kPanels + 1) * size + 2 * kDepth * kPanel<T>);
  team.for_each(blocks * parts, [&](Index task, int slot) {
    const Index first = task / parts * kRows, part = task % parts,
                panels = ceil_div(std::min(kRows, X.rows - first), kPanel<T>);
    T *const own = scratch[slot], *const totals = own + kPanels * size,
             *const product = totals + kPanels * size;
    T *const x = product + size, *const model = x + kDepth * kPanel<T>;
    const auto rows_of = [&](Index p) { return std::min(kPanel<T>, X.rows - first - p * kPanel<T>); };
    for (Index p = 0; floor > 0 && p < panels; ++p)
      pack_panel<T>(W, first + p * kPanel<T>, rows_of(p), nullptr, own + p * size);
    std::fill_n(totals, panels * size, 0);
    for (Index piece = pieces * part / parts; piece < pieces * (part + 1) / parts; ++piece) {
      team.checkpoint();
      const Index left = piece * kDepth, depth = std::min(kDepth, X.cols - left);
      const Matrix<T> strip{X.data + left * X.col_stride, X.rows, depth, X.row_stride, X.col_stride};
      for (Index p = 0; p < panels; ++p) {
        pack_panel<T>(strip, first + p * kPanel<T>, rows_of(p), nullptr, x);
        if (floor > 0) {
          multiply_panel(F.data() + left * count, depth, count, own + p * size, count, model);
          if (measures) {
            measured[task] += measure_panel(x, model, depth, rows_of(p), floor);
            continue;
          }
          for (Index at = 0; at < depth * kPanel<T>; at += kLanes<T>)
            store(x + at, load(x + at) / max(load(model + at), splat(T(floor))));
        }
        multiply_panel(&transposed[piece * count * kDepth], count, kDepth, x, depth, product);
        for (Index at = 0; at < size; ++at) totals[p * size + at] += product[at];
      }
    }
    if (measures) return;
    T* const to = part ? &partial[(part - 1) * X.rows * count] : out.data();
    for (Index p = 0; p < panels; ++p)
      unpack_panel(totals + p * size, rows_of(p), count, to + (first + p * kPanel<T>)*count, count);
  });
  for (Index part = 1; !measures && part < parts; ++part)
    for (Index at = 0; at < X.rows * count; ++at) out.data()[at] += partial[(part - 1) * X.rows * count + at];
  return std::accumulate(measured.begin(), measured.end(), 0.0);
}

const Binding binding([](nb::module_& module) {
  define(module, "sparse_numerators", sparse_numerators<float>, sparse_numerators<double>);
  define(module, "dense_numerators", dense_numerators<float>, dense_numerators<double>);
});

}  // namespace
}  // namespace uxl
