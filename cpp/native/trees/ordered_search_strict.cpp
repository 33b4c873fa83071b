// The parts of an ordered search that do not depend on the kind of side.
// Totals are added a row at a time, in the rows' present order.
#include "trees/ordered_search.hpp"

namespace uxl::trees {

void OrderedSearch::prepare(const Problem& problem, Introsort sort, Index rows, Index columns, Index count,
                            uint32_t seed, bool shares_nodes) {
  problem_ = &problem, sort_ = sort, shares_nodes_ = shares_nodes;
  draws_.start(problem, columns, seed);
  const Index room = std::min(rows, count + count / 16) + kSlack;
  ids_.reserve(room), values_.reserve(room), thresholds_.reserve(std::size(cuts_.places));
  ends_.reserve(problem.outputs), places_.reserve(problem.channels());
  listed_.reserve(problem.channels()), side_.reserve(problem.channels());
  for (Index row = 0, at = 0; row < rows && at < count; ++row)
    ids_[at] = row, at += !problem.weights || problem.weights[row] > 0;
}

Summary OrderedSearch::summarise(const Segment& rows, double* totals) const {
  const Problem& problem = *problem_;
  const Index outputs = problem.outputs;
  double weight = 0, squares = 0;
  const auto each_row = [&](auto visit) {
    for (Index i = 0; i < rows.count; ++i) {
      const double w = problem.weights ? problem.weights[rows.ids[i]] : 1;
      weight += w, visit(w, problem.Y + rows.ids[i] * outputs);
    }
  };
  if (problem.channels() == 1 && !problem.classifies()) {
    double sum = 0;
    each_row([&](double w, const double* y) { sum += w * *y, squares += w * *y * *y; });
    *totals = sum;
    return {weight, 0, squares};
  }
  std::fill_n(totals, problem.channels(), 0);
  if (problem.classifies()) {
    each_row([&](double w, const double* y) {
      for (Index k = 0; k < outputs; ++k) totals[k * problem.classes + Index(y[k])] += w;
    });
  } else {
    each_row([&](double w, const double* y) {
      for (Index k = 0; k < outputs; ++k) totals[k] += w * y[k], squares += w * y[k] * y[k];
    });
  }
  return {weight, 0, squares};
}

void OrderedSearch::list_totals(double weight, const double* totals) {
  const Problem& problem = *problem_;
  const bool lists_all = problem.classes <= 2;
  Index listed = 0;
  for (Index k = 0, c = 0; k < problem.outputs; ends_[k++] = listed)
    for (const Index end = c + problem.classes; c < end; ++c)
      places_[c] = listed, listed_[listed] = totals[c], listed += lists_all | (totals[c] != 0);
  totals_ = {weight, listed, problem.outputs, listed_.data(), ends_.data(), places_.data()};
}

Summary OrderedSearch::summarise_root(Index count, double* totals) {
  Summary root = summarise({values_.data(), ids_.data(), count}, totals);
  list_totals(root.weight, totals);
  root.impurity = impurity(problem_->criterion, totals_, root.weight, root.squares,
                           [this](Index c) { return totals_.sums[c]; });
  return root;
}

}  // namespace uxl::trees
