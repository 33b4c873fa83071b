// The results of a radius search, whose size is known only afterwards. Each run of queries fills a piece,
// in compressed-row form, and NumPy takes over the pieces' memory.
#pragma once

#include <span>
#include <vector>

#include "neighbours/norm.hpp"
#include "runtime/results.hpp"

namespace uxl {

struct Neighbour {
  double reduced;
  int64_t row;

  bool operator<(const Neighbour& other) const {
    return reduced == other.reduced ? row < other.row : reduced < other.reduced;
  }
};

// Sorts neighbours, unless two are equally far. Those are left for scikit-learn's own sort, whose order among
// equals differs by release. Returns whether it sorted them.
inline bool sort_unless_tied(std::span<Neighbour> found, std::vector<Neighbour>& spare) {
  const auto tie = [](const Neighbour& a, const Neighbour& b) { return a.reduced == b.reduced; };
  if (std::adjacent_find(found.begin(), found.end(), tie) != found.end()) return false;
  spare.assign(found.begin(), found.end());
  std::sort(spare.begin(), spare.end(),
            [](const Neighbour& a, const Neighbour& b) { return a.reduced < b.reduced; });
  if (std::adjacent_find(spare.begin(), spare.end(), tie) != spare.end()) return false;
  std::copy(spare.begin(), spare.end(), found.begin());
  return true;
}

class Piece {
 public:
  // Appends a query's neighbours, apart from the row `skipped`.
  void add(std::vector<Neighbour>& found, Index skipped, const Norm& norm, bool distances, bool sorted) {
    if (sorted) {
      // Distances that differ can have the same root, and scikit-learn's trees sort the roots.
      for (Neighbour& each : found) each.reduced = norm.root(each.reduced);
      sort_unless_tied(found, spare_);
    }
    for (const Neighbour& each : found) {
      if (each.row == skipped) continue;
      rows_.push_back(each.row);
      if (distances) distances_.push_back(sorted ? each.reduced : norm.root(each.reduced));
    }
    starts_.push_back(rows_.size());
  }

  void finish() { rows_.shrink_to_fit(), distances_.shrink_to_fit(), spare_ = std::vector<Neighbour>(); }

  // A list of (starts, rows, distances). Needs the GIL.
  static nb::list hand_over(std::vector<Piece>& pieces) {
    nb::list all;
    for (Piece& piece : pieces)
      all.append(nb::make_tuple(to_array(piece.starts_), to_array(piece.rows_), to_array(piece.distances_)));
    return all;
  }

 private:
  std::vector<int64_t> starts_{0}, rows_;
  std::vector<double> distances_;
  std::vector<Neighbour> spare_;
};

}  // namespace uxl
