// The logistic pass over a CSR matrix, in double. Coefficients are [column][score] and sums are
// [column][output], padded to whole packs, so that an entry of X touches adjacent memory.
#include "logistic/pass.hpp"

namespace uxl::logistic {
namespace {

constexpr int kWidePack = std::min(4, kLanes<double>), kMostPacks = 4;

template <int kSize>
using Pack = std::conditional_t<kSize == 1, double, typename VectorOf<double, kSize>::type>;

template <class P>
UXL_INLINE P load_pack(const double* from) {
  P pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

constexpr Index padded(Index count) { return count <= 2 ? count : round_up(count, kWidePack); }

// Calls visit<size, packs>(offset) for runs of packs that cover the outputs from `offset` to `width`.
template <int kPacks = kMostPacks, class Visit>
UXL_INLINE void for_each_run(Index offset, Index width, Visit visit) {
  if constexpr (kPacks == kMostPacks) {
    if (width == 1) return visit.template operator()<1, 1>(0);
    if (width == 2) return visit.template operator()<2, 1>(0);
  }
  for (; offset + kPacks * kWidePack <= width; offset += kPacks * kWidePack)
    visit.template operator()<kWidePack, kPacks>(offset);
  if constexpr (kPacks > 1) for_each_run<kPacks - 1>(offset, width, visit);
}

template <class S, class I>
struct Block {
  const S* values;
  const I *columns, *starts;
  Index count;

  template <int kSize, int kPacks>
  void score(const double* coefficients, Index step, Index wanted, double* scores) const {
    using P = Pack<kSize>;
    for (Index r = 0; r < count; ++r) {
      P even[kPacks] = {}, odd[kPacks] = {};
      const auto add_entry = [&](P(&sums)[kPacks], Index entry) {
        const double* factors = coefficients + columns[entry] * step;
        UXL_UNROLL for (int p = 0; p < kPacks; ++p) {
          sums[p] += double(values[entry]) * load_pack<P>(factors + p * kSize);
        }
      };
      Index entry = starts[r];
      for (; entry + 1 < starts[r + 1]; entry += 2) add_entry(even, entry), add_entry(odd, entry + 1);
      if (entry < starts[r + 1]) add_entry(even, entry);
      double totals[kSize * kPacks];
      UXL_UNROLL for (int p = 0; p < kPacks; ++p) {
        const P total = even[p] + odd[p];
        std::memcpy(totals + p * kSize, &total, sizeof total);
      }
      for (Index k = 0; k < std::min<Index>(wanted, kSize * kPacks); ++k)
        scores[k * kBlockRows + r] = totals[k];
    }
  }

  template <int kSize, int kPacks>
  void add(const double* derivatives, Index step, Index wanted, double* sums) const {
    using P = Pack<kSize>;
    for (Index r = 0; r < count; ++r) {
      double own[kSize * kPacks];
      UXL_UNROLL for (int k = 0; k < kSize * kPacks; ++k) {
        own[k] = k < wanted ? derivatives[k * kBlockRows + r] : 0;
      }
      P factors[kPacks];
      UXL_UNROLL for (int p = 0; p < kPacks; ++p) factors[p] = load_pack<P>(own + p * kSize);
      const S* value = values + starts[r];
      for (const I *column = columns + starts[r], *end = columns + starts[r + 1]; column < end; ++column) {
        double* to = sums + *column * step;
        const double x = *value++;
        UXL_UNROLL for (int p = 0; p < kPacks; ++p) {
          const P sum = load_pack<P>(to + p * kSize) + x * factors[p];
          std::memcpy(to + p * kSize, &sum, sizeof sum);
        }
      }
    }
  }

  // Each block checks its own part of the structure, which saves a read of the whole.
  void check(Index entries, Index cols) const {
    require(starts[0] >= 0 && std::is_sorted(starts, starts + count + 1) && starts[count] <= entries,
            "the sparse row offsets are damaged");
    using Unsigned = std::make_unsigned_t<I>;
    Unsigned largest = 0;
    for (Index entry = starts[0]; entry < starts[count]; ++entry)
      largest = max(largest, Unsigned(columns[entry]));
    require(I(largest) >= 0 && Index(largest) < cols, "a sparse column index is out of range");
  }
};

template <class S, class I>
Value sparse_pass(const In<S>& values, const In<I>& columns, const In<I>& starts, const Problem<S>& problem,
                  int threads) {
  const Index cols = problem.cols;
  const Index entries = std::min(values.size(), columns.size());
  const Index score_step = padded(problem.scores), sum_step = padded(problem.outputs);
  Team team(threads);

  Buffer<double> repacked;
  const double* coefficients = problem.model;
  if (problem.direction || score_step != problem.scores) {
    repacked.reserve(cols * score_step);
    team.for_ranges(cols, grain_for(2 * score_step, 8), [&](Index begin, Index end, int) {
      for (Index c = begin; c < end; ++c)
        for (Index k = 0; k < score_step; ++k)
          repacked[c * score_step + k] = k < problem.scores ? problem.parameter(c, k) : 0;
    });
    coefficients = repacked.data();
  }
  const Plan plan{.block_rows = kBlockRows,
                  .operations_per_row = entries / problem.rows * (4 + score_step),
                  .affordable_parts = entries / (cols * std::max<Index>(32, 8 * sum_step)),
                  .sums_size = cols * sum_step,
                  .column_step = sum_step,
                  .output_step = 1};
  return run_pass<double>(
      problem, plan, team, [&](Index first, Index count, double* scores, double* sums, auto respond) {
        const Block<S, I> block{values.data(), columns.data(), starts.data() + first, count};
        block.check(entries, cols);
        for_each_run(0, score_step, [&]<int kSize, int kPacks>(Index k) {
          block.template score<kSize, kPacks>(coefficients + k, score_step, problem.scores - k,
                                              scores + k * kBlockRows);
        });
        respond();
        for_each_run(0, sum_step, [&]<int kSize, int kPacks>(Index k) {
          block.template add<kSize, kPacks>(scores + k * kBlockRows, sum_step, problem.outputs - k, sums + k);
        });
      });
}

template <class S, class I>
double logistic_sparse(In<S> values, In<I> columns, In<I> starts, Index cols, In<S> labels, In<S> weights,
                       In<double, 2> model, In<double, 2> direction, Out<double, 2> out, int threads) {
  const Problem<S> problem(Index(starts.size()) - 1, cols, labels, weights, model, direction, out);
  return sparse_pass(values, columns, starts, problem, threads).first;
}

template <class S, class I>
Value regression_sparse(In<S> values, In<I> columns, In<I> starts, Index cols, In<S> y, In<S> weights,
                        In<double, 2> model, int kind, double shape, double scale, Out<double, 2> out,
                        int threads) {
  const Problem<S> problem(Index(starts.size()) - 1, cols, y, weights, model, Regression(kind, shape, scale),
                           out);
  return sparse_pass(values, columns, starts, problem, threads);
}

const Binding binding([](nb::module_& module) {
  define(module, "regression_sparse", regression_sparse<float, int32_t>, regression_sparse<double, int32_t>,
         regression_sparse<float, int64_t>, regression_sparse<double, int64_t>);
  define(module, "logistic_sparse", logistic_sparse<float, int32_t>, logistic_sparse<double, int32_t>,
         logistic_sparse<float, int64_t>, logistic_sparse<double, int64_t>);
});

}  // namespace
}  // namespace uxl::logistic
