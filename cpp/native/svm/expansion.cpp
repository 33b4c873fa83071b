// The predictions of any SVM, in double: kernel values of a panel of rows with the support vectors, summed
// for each pair of classes. Vectors lie class after class, and are read where they are.
#include <numeric>

#include "svm/decisions.hpp"

namespace uxl {
namespace {

constexpr Index kRows = kPanel<double>;

// Hands panels to a Decider for each thread.
class Deciders {
 public:
  Deciders(Team& team, const Prediction& model, double largest_norm)
      : team_(team), model_(model), magnitudes_(model, largest_norm), each_(team.size()) {}

  Decider& operator[](int slot) {
    if (!each_[slot]) each_[slot] = std::make_unique<Decider>(team_, model_, magnitudes_);
    return *each_[slot];
  }

  bool all_finite() const {
    return std::ranges::all_of(each_, [](const auto& decider) { return !decider || decider->all_finite; });
  }

 private:
  Team& team_;
  const Prediction& model_;
  const Magnitudes magnitudes_;
  std::vector<std::unique_ptr<Decider>> each_;
};

double squared_distance(const double* a, const double* b, Index depth) {
  Vec<double> lanes{};
  Index c = 0;
  for (; c + kLanes<double> <= depth; c += kLanes<double>) {
    const Vec<double> gap = load(a + c) - load(b + c);
    lanes += gap * gap;
  }
  double total = sum_lanes(lanes);
  for (; c < depth; ++c) total += (a[c] - b[c]) * (a[c] - b[c]);
  return total;
}

// With the linear kernel, each pair's vectors add up to one direction.
std::vector<double> pair_directions(Team& team, const Prediction& model) {
  const Classes& classes = model.classes;
  const Index depth = model.X.cols;
  std::vector<double> directions(classes.pairs() * depth);
  team.for_ranges(classes.count - 1, grain_for(classes.total() * depth, 1), [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i)
      for (Index j = i + 1; j < classes.count; ++j)
        for (const auto& [own, other] : {std::pair(i, j), std::pair(j, i)})
          for (Index s = 0; s < classes.size(own); ++s) {
            const double factor = model.coefficients[classes.against(own, other) + s];
            const double* vector = model.vectors.dense.row(classes.starts[own] + s);
            double* direction = &directions[classes.pair(i, j) * depth];
            for (Index c = 0; factor != 0 && c < depth; ++c) direction[c] += factor * vector[c];
          }
  });
  return directions;
}

// Only the rows are centred, so that the vectors need no copy: with x and v about the origin o,
// |x - v|^2 = |x|^2 + 2 x.o + |v|^2 - 2 x.(v + o).
bool predict_dense(Team& team, const Prediction& model, const double* origin) {
  constexpr Index kBand = 8 * kTileRows;
  const KernelFunction kernel = model.libsvm.function;
  const Classes& classes = model.classes;
  const Matrix<double> X = model.X.dense, vectors = model.vectors.dense;
  const Index depth = X.cols, others = classes.count - 1;

  std::vector<double> norms(vectors.rows);
  team.for_ranges(vectors.rows, grain_for(depth, 1), [&](Index begin, Index end, int) {
    for (Index s = begin; s < end; ++s) norms[s] = squared_distance(vectors.row(s), origin, depth);
  });
  const double largest = norms.empty() ? 0 : std::ranges::max(norms);
  const double reach = largest + std::sqrt(largest * std::inner_product(origin, origin + depth, origin, 0.0));
  const bool by_differences = kernel.wants_differences(depth, reach);
  const bool centre = kernel.kind == KernelFunction::kRbf && !by_differences;
  const bool by_directions = kernel.kind == KernelFunction::kLinear && model.holds_sums();
  const std::vector<double> directions = by_directions ? pair_directions(team, model) : std::vector<double>();
  Deciders deciders(team, model, by_differences ? 0 : reach);

  // A task holds as many panels as fit the cache, so that it reads each band of vectors once for all.
  const Index each = (depth + 1 + model.held()) * kRows;
  const Index panels =
      std::clamp<Index>(std::min((1 << 16) / each, X.rows / kRows / (4 * team.size())), 1, 8);
  Scratch<double> scratch(team, panels * each + (kBand + others) * kRows);
  team.for_ranges(X.rows, panels * kRows, [&](Index begin, Index end, int slot) {
    double *values = scratch[slot] + panels * each, *partial = values + kBand * kRows;
    const auto for_each_panel = [&](auto visit) {
      double* panel = scratch[slot];
      for (Index first = begin; first < end; first += kRows, panel += each)
        visit(first, std::min(kRows, end - first), panel, panel + depth * kRows, panel + (depth + 1) * kRows);
    };
    const auto for_each_band = [&](Index from, Index to, auto visit) {
      for (Index left = from; left < to; left += kBand) {
        const Index width = std::min(kBand, to - left);
        team.checkpoint();
        for_each_panel([&](Index, Index, double* panel, double* panel_norms, double* held) {
          kernel.fill(vectors.row(left), &norms[left], width, panel, panel_norms, depth, by_differences,
                      model.holds_sums() ? values : held + left * kRows);
          visit(left, width, held);
        });
      }
    };
    for_each_panel([&](Index first, Index count, double* panel, double* panel_norms, double* held) {
      pack_panel(X, first, count, centre ? origin : nullptr, panel);
      squared_norms_panel(panel, depth, panel_norms);
      if (centre) {
        multiply_panel(origin, 1, depth, panel, depth, partial);
        for (Index r = 0; r < kRows; ++r) panel_norms[r] += 2 * partial[r];
      }
      if (by_directions)
        multiply_panel(directions.data(), classes.pairs(), depth, panel, depth, held);
      else
        std::fill_n(held, model.held() * kRows, 0.0);
    });
    if (!model.holds_sums()) {
      for_each_band(0, vectors.rows, [](Index, Index, double*) {});
    } else if (!by_directions) {
      for (Index own = 0; own < classes.count; ++own)
        for_each_band(
            classes.starts[own], classes.starts[own + 1], [&](Index left, Index width, double* sums) {
              multiply_panel(model.coefficients + left, others, vectors.rows, values, width, partial);
              for (Index k = 0; k < others; ++k) {
                double* sum = sums + model.pair_of(own, k) * kRows;
                for (Index r = 0; r < kRows; ++r) sum[r] += partial[k * kRows + r];
              }
            });
    }
    for_each_panel([&](Index first, Index count, double*, double* panel_norms, double* held) {
      deciders[slot].decide(first, count, held, panel_norms);
    });
  });
  return deciders.all_finite();
}

// Adds one row's kernel values to its place in a panel of the pairs' sums.
void add_to_pairs(const Prediction& model, const double* values, double* sums) {
  const Classes& classes = model.classes;
  for (Index own = 0; own < classes.count; ++own)
    for (Index k = 0; k < classes.count - 1; ++k) {
      const double* weights = model.coefficients + k * classes.total();
      Vec<double> lanes{};
      Index s = classes.starts[own];
      for (; s + kLanes<double> <= classes.starts[own + 1]; s += kLanes<double>)
        lanes += load(weights + s) * load(values + s);
      double total = sum_lanes(lanes);
      for (; s < classes.starts[own + 1]; ++s) total += weights[s] * values[s];
      sums[model.pair_of(own, k) * kRows] += total;
    }
}

bool predict_sparse(Team& team, const Prediction& model) {
  // Beyond this squared norm, in units of the kernel's width, an RBF value from a product has lost digits.
  constexpr double kFar = 1e5, kAllDigitsLost = 1e15;
  const KernelFunction kernel = model.libsvm.function;
  const Csr X = model.X.sparse, vectors = model.vectors.sparse;
  const bool rbf = kernel.kind == KernelFunction::kRbf;
  std::vector<int32_t> all(vectors.rows);
  std::iota(all.begin(), all.end(), 0);
  InvertedIndex index;
  index.build(vectors, all.data(), vectors.rows);
  const std::vector<double>& norms = index.norms();
  const Index padded = norms.size();
  const double largest = norms.empty() ? 0 : std::ranges::max(norms);
  Deciders deciders(team, model, rbf ? min(largest, kFar / kernel.gamma) : largest);
  Scratch<double> scratch(team, 2 * padded + (1 + model.held()) * kRows);
  team.for_ranges(X.rows, grain_for(4 * vectors.rows, kRows), [&](Index begin, Index end, int slot) {
    double *products = scratch[slot], *values = products + padded, *row_norms = values + padded;
    double* held = row_norms + kRows;
    std::fill_n(products, padded, 0.0);
    for (Index first = begin; first < end; first += kRows) {
      const Index count = std::min(kRows, end - first);
      std::fill_n(held, model.held() * kRows, 0.0);
      for (Index r = 0; r < count; ++r) {
        const double norm = row_norms[r] = squared_norm(X, first + r);
        index.add_products(X, first + r, products);
        for (Index s = 0; s < padded; s += kLanes<double>) {
          store(values + s, kernel.of_product(load(products + s), load(&norms[s]) + norm));
          store(products + s, Vec<double>{});
        }
        if (rbf && kernel.gamma * (norm + largest) > kFar) {
          team.checkpoint();
          for (Index s = 0; s < vectors.rows; ++s)
            if (kernel.gamma * (norm + norms[s]) > (values[s] == 0 ? kAllDigitsLost : kFar))
              values[s] = model.libsvm.between(model.X, first + r, model.vectors, s, nullptr);
        }
        if (model.holds_sums())
          add_to_pairs(model, values, held + r);
        else
          for (Index s = 0; s < vectors.rows; ++s) held[s * kRows + r] = values[s];
      }
      deciders[slot].decide(first, count, held, row_norms);
    }
  });
  return deciders.all_finite();
}

Prediction prediction(const LibsvmKernel& kernel, Points X, Points vectors, const In<double, 2>& coefficients,
                      const In<int64_t>& starts, const In<double>& intercepts, const In<double>& slopes,
                      const In<double>& offsets, int answer, const Out<double, 2>& out) {
  const Classes classes(starts, vectors.rows);
  require(answer >= kValues && answer <= kProbabilities, "there is no such answer");
  require(X.cols == vectors.cols, "the vectors and the rows have different widths");
  require_shape(coefficients, "coefficients", classes.count - 1, vectors.rows);
  require_shape(intercepts, "intercepts", classes.pairs());
  if (answer == kProbabilities) {
    require_shape(slopes, "slopes", classes.pairs());
    require_shape(offsets, "offsets", classes.pairs());
  }
  require_shape(out, "out", X.rows,
                answer == kValues   ? classes.pairs()
                : answer == kWinner ? 1
                                    : classes.count);
  return {kernel,
          X,
          vectors,
          classes,
          coefficients.data(),
          intercepts.data(),
          slopes.data(),
          offsets.data(),
          Answer(answer),
          out.data()};
}

// Both return whether every decision value was finite. `origin` must be zero unless the kernel is RBF.
bool dense_expansion(In<double, 2> X, In<double, 2> vectors, In<double> origin, int kind, double gamma,
                     double coef0, int degree, In<double, 2> coefficients, In<int64_t> starts,
                     In<double> intercepts, In<double> slopes, In<double> offsets, int answer,
                     Out<double, 2> out, int threads) {
  require_shape(origin, "origin", X.shape(1));
  const auto points = [](const In<double, 2>& rows) {
    return Points(rows.data(), rows.shape(0), rows.shape(1));
  };
  const LibsvmKernel kernel({kind, gamma, coef0, degree});
  const Prediction model = prediction(kernel, points(X), points(vectors), coefficients, starts, intercepts,
                                      slopes, offsets, answer, out);
  Team team(threads);
  return predict_dense(team, model, origin.data());
}

bool sparse_expansion(In<double> x_values, In<int32_t> x_columns, In<int32_t> x_starts, In<double> v_values,
                      In<int32_t> v_columns, In<int32_t> v_starts, Index cols, int kind, double gamma,
                      double coef0, int degree, In<double, 2> coefficients, In<int64_t> starts,
                      In<double> intercepts, In<double> slopes, In<double> offsets, int answer,
                      Out<double, 2> out, int threads) {
  const Points X(csr(x_values, x_columns, x_starts, cols)), vectors(csr(v_values, v_columns, v_starts, cols));
  const LibsvmKernel kernel({kind, gamma, coef0, degree});
  const Prediction model =
      prediction(kernel, X, vectors, coefficients, starts, intercepts, slopes, offsets, answer, out);
  Team team(threads);
  return predict_sparse(team, model);
}

const Binding binding([](nb::module_& module) {
  define(module, "dense_expansion", dense_expansion);
  define(module, "sparse_expansion", sparse_expansion);
});

}  // namespace
}  // namespace uxl
