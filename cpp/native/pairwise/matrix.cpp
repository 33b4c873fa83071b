// A whole matrix of distances or kernel values, each finished while its block is still in the cache.
// X and Y have any strides, and the result is row-major.
#include "pairwise/finish.hpp"
#include "pairwise/pairs.hpp"

namespace uxl {
namespace {

// Writes a block with a row of `out` for each of its listed rows.
template <class T, class O>
void write_rows(const Block<T>& block, O* out, Index stride) {
  for (Index k = 0; k < block.width; ++k, out += stride) {
    const T* values = block.values + k * kPanel<T>;
    Index lane = 0;
    for (; lane + kLanes<T> <= block.count; lane += kLanes<T>) store_as(out + lane, load(values + lane));
    for (; lane < block.count; ++lane) out[lane] = O(values[lane]);
  }
}

// Each row of a block is too short a run for the processor to see coming.
template <class O>
UXL_INLINE void fetch_for_writing(const O* first, Index rows, Index cols, Index stride) {
  for (Index i = 0; i < rows; ++i, first += stride) {
    for (Index j = 0; j < cols; j += 64 / sizeof(O)) __builtin_prefetch(first + j, 1, 2);
    __builtin_prefetch(first + cols - 1, 1, 2);
  }
}

// With `mirror`, X and Y must be one matrix. Returns false if the input or a power is not finite.
template <class T, class S, class O>
bool pair_matrix(Strided<S> X, Strided<S> Y, In<T> X_means, In<T> Y_means, In<T> origin, int base,
                 double least_norm, int finish, double scale, double shift, unsigned degree, bool mirror,
                 Out<O, 2> out_array, int threads) {
  Pairs<T, S> pairs = checked_pairs(X, Y, X_means, Y_means, origin, base, least_norm);
  const Index rows = X.shape(0), cols = Y.shape(0);
  require_shape(out_array, "out", rows, cols);
  require(finish >= 0 && finish < int(Finish::kCount), "there is no such finish");
  require(!mirror || rows == cols, "only a square result can be mirrored");
  // Lanes follow X, so that a task fills whole rows of the result, unless X is much the smaller.
  const bool exchanged = 8 * rows < cols;
  if (exchanged) std::swap(pairs.wide, pairs.listed);
  pairs.lower_only = mirror;
  const Formula formula{Finish(finish), scale, shift, degree};
  O* const out = out_array.data();
  Team team(threads);
  std::atomic<bool> finite = true;
  const auto write = [&](const Block<T>& block) {
    if (!exchanged) fetch_for_writing(out + block.first * cols + block.left, block.count, block.width, cols);
    if (exchanged || mirror)
      fetch_for_writing(out + block.left * cols + block.first, block.width, block.count, cols);
    if (!finish_values(formula, block.values, block.width * kPanel<T>)) finite = false;
    if (!exchanged)
      unpack_panel(block.values, block.count, block.width, out + block.first * cols + block.left, cols);
    // A block on the diagonal has computed its own mirror image.
    Block<T> image = block;
    if (mirror) image.width = std::min(block.width, block.first - block.left);
    if (exchanged || mirror) write_rows(image, out + block.left * cols + block.first, cols);
  };
  return pairs.visit(team, write) && finite;
}

const Binding binding([](nb::module_& module) {
  define(module, "pair_matrix", pair_matrix<float, float, float>, pair_matrix<double, float, float>,
         pair_matrix<double, float, double>, pair_matrix<double, double, double>);
});

}  // namespace
}  // namespace uxl
