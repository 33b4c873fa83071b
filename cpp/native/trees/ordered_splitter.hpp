// Splits nodes where sums are rounded, so that their order decides ties. It keeps one array of row numbers,
// and permutes a node's range of it as each of scikit-learn's sorts and partitions does.
#pragma once

#include "trees/columns.hpp"
#include "trees/ordered_search.hpp"

namespace uxl::trees {

class OrderedSplitter : public OrderedSearch {
 public:
  // The columns are floats, not codes. `count` rows have weight.
  void start(const std::vector<Column>& columns, const Problem& problem, Introsort sort, Index rows,
             Index count, uint32_t seed, bool shares_nodes);

  // Splits a node, if it can, and writes the children's totals one after the other.
  bool divide(const Watch& watch, const Range& node, Index& constants, Division& division, double* totals);

 private:
  // The least and greatest of a node's values in one column, and how many are NaN.
  struct Extent {
    float low, high;
    Index missing;
  };

  Extent read(const Column& column, const Segment& rows, Team* team) const;

  template <class Side>
  void try_sorted(const Segment& rows, Index missing, float resolution, uint32_t feature);
  template <class Side>
  void try_random(const Segment& rows, const Extent& extent, uint32_t feature);
  template <class Side>
  bool divide_by(const Watch& watch, const Range& node, Index& constants, Division& division, double* totals);

  const Column* columns_;
};

}  // namespace uxl::trees
