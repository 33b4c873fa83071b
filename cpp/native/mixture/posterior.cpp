// What a Gaussian mixture says of each row, in one read of X: its likeliest component, its log density,
// or every component's share of it. Rows go through panels, and the results are row-major.
#include "mixture/gaussians.hpp"

namespace uxl::mixture {
namespace {

// Fills whichever outputs are not empty. Returns whether every row has a finite log density.
template <class S, class T>
bool mixture_posterior(Strided<S> X_array, In<double> constants, In<double, 2> centres, In<double, 3> factors,
                       In<double> origin, Out<int64_t> labels, Out<T> densities, Out<T, 2> shares,
                       int threads) {
  const Matrix<S> X = matrix(X_array);
  const Gaussians gaussians(constants, centres, factors, origin, X.cols);
  const Index components = gaussians.count, panels = gaussians.panels();
  if (labels.size()) require_shape(labels, "labels", X.rows);
  if (densities.size()) require_shape(densities, "densities", X.rows);
  if (shares.size()) require_shape(shares, "shares", X.rows, components);
  const bool wants_labels = labels.size(), wants_densities = densities.size(), wants_shares = shares.size();
  Team team(threads);
  Scratch<double> scratch(team, ((panels + 2) * X.cols + panels * components) * kPanelRows);
  std::atomic<bool> finite = true;

  const auto finish = [&](double* terms, Index first, Index count) {
    double highest[kPanelRows], totals[kPanelRows], winners[kPanelRows];
    for (Index r = 0; wants_labels && r < kPanelRows; r += kLanes<double>) {
      Vec<double> top = splat(-kInfinity<double>), winner{};
      for (Index k = 0; k < components; ++k) {
        const Vec<double> term = load(terms + k * kPanelRows + r);
        winner = term > top ? splat(double(k)) : winner;
        top = max(top, term);
      }
      store(highest + r, top);
      store(winners + r, winner);
    }
    if (wants_labels) std::copy_n(winners, count, labels.data() + first);
    if (!wants_labels || wants_densities || wants_shares)
      normalise_terms<false>(terms, components, highest, totals);
    for (Index r = 0; wants_densities && r < count; ++r)
      densities.data()[first + r] = T(highest[r] + std::log(totals[r]));
    if (wants_shares) unpack_panel(terms, count, components, shares.data() + first * components, components);
    if (!std::all_of(highest, highest + count, [](double top) { return std::isfinite(T(top)); }))
      finite = false;
  };

  team.for_ranges(
      X.rows, grain_for(gaussians.cost() / 4, panels * kPanelRows), [&](Index begin, Index end, int slot) {
        double *block = scratch[slot], *terms = block + panels * X.cols * kPanelRows;
        for (Index first = begin; first < end; first += panels * kPanelRows) {
          const Index used = std::min(panels, ceil_div(end - first, kPanelRows));
          const auto rows_in = [&](Index p) { return std::min(kPanelRows, end - first - p * kPanelRows); };
          for (Index p = 0; p < used; ++p)
            pack_panel<double>(X, first + p * kPanelRows, rows_in(p), nullptr,
                               block + p * X.cols * kPanelRows);
          gaussians.terms(block, used, terms + panels * components * kPanelRows, terms, team);
          for (Index p = 0; p < used; ++p)
            finish(terms + p * components * kPanelRows, first + p * kPanelRows, rows_in(p));
        }
      });
  return finite;
}

const Binding binding([](nb::module_& module) {
  define(module, "mixture_posterior", mixture_posterior<float, float>, mixture_posterior<float, double>,
         mixture_posterior<double, double>);
});

}  // namespace
}  // namespace uxl::mixture
