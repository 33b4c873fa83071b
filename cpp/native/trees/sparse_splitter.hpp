// Splits nodes of a sparse matrix, at a cost that follows their entries. A column's negative values are laid
// at the start of the node's range and its positive ones at the end, and the zeros between are never read.
#pragma once

#include "trees/ordered_search.hpp"
#include "trees/sparse_columns.hpp"

namespace uxl::trees {

class SparseSplitter : public OrderedSearch {
 public:
  struct Rules {
    Introsort sort;
    float resolution;
    bool in_order;  // whether every drawn column moves the rows as it does in scikit-learn
  };

  void start(const SparseColumns& X, const Problem& problem, Rules rules, Index rows, Index count,
             uint32_t seed, bool shares_nodes);

  // Splits a node, if it can, and writes the children's totals one after the other.
  bool divide(const Watch& watch, const Range& node, Index& constants, Division& division, double* totals);

 private:
  // One column over the node's rows. Its zeros lie from `negatives` to `positives`.
  struct Laid {
    Segment rows;
    Index negatives, positives;
    bool is_sorted;

    Segment below() const { return rows.part(0, negatives); }
    Segment above() const { return rows.part(positives, rows.count); }
    Index size() const { return negatives + rows.count - positives; }
    bool has_zeros() const { return negatives < positives; }
  };

  // A node's entries in every column, from that column's place in X: in the order of their rows, with the
  // places that `lay` gives them, and sorted, the negative ones first.
  struct Presorted {
    Buffer<uint32_t> rows, places, sorted_rows, sizes, negatives;
    Buffer<float> sorted_values;
  };

  // One thread's memory for presorting.
  struct Presorter {
    Buffer<uint32_t> ids, found;
    Buffer<float> values;
    RowSorter sorter;
  };

  void mark_columns();
  bool scans(Index feature, bool can_be_sorted) const;
  Index find_entries(Index feature, const int32_t* rows, uint32_t* found) const;
  Laid list_places(Index feature, const Segment& rows, Index size, uint32_t* places,
                   uint32_t* laid_rows) const;
  void exchange(const uint32_t* laid_rows, const uint32_t* places, Index laid);
  const Presorted* presort(Team& team);
  Laid lay_presorted(const Presorted& presorted, Index feature);
  Laid lay(Index feature, bool moves);
  void note_places(const Laid& laid);
  Index partition(const Laid& laid, double threshold, bool moves);
  bool falls_short(const Laid& laid);
  void keep_rising(Index left_count);
  void summarise_children(const Range& node, const Segment& rows, Division& division, double* totals) const;

  template <class Side>
  void fill_left(Side& side, const Laid& laid, Index count) const;
  template <class Side>
  bool try_sorted(const Laid& laid, uint32_t feature, Team* team);
  template <class Side>
  bool try_random(const Laid& laid, uint32_t feature);
  template <class Side>
  bool divide_by(const Watch& watch, const Range& node, Index& constants, Division& division, double* totals);

  const SparseColumns* X_;
  float resolution_;
  const double* class_totals_;  // the node's, if `falls_short` can be asked
  double class_squares_;
  bool in_order_, is_marked_;
  uint32_t start_, count_, mark_;  // of the node
  Buffer<uint32_t> place_of_;      // each row's place in `ids_`
  Buffer<uint32_t> rising_;        // each node's rows once more, in rising order
  Buffer<uint32_t> found_, laid_rows_, unmoved_;
  Presorted of_root_, of_node_;
  bool knows_root_ = false;  // which is the same in each tree that has all the rows
  std::vector<Presorter> presorters_;
  Buffer<uint8_t> marks_;  // `mark_`, for the columns in which the node has an entry
};

}  // namespace uxl::trees
