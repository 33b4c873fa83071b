// A CSC matrix where it lies, and the indexes that let a node find its entries without reading whole columns.
// Each index is made only if the fit will repay it and the spare memory holds it.
#pragma once

#include "trees/columns.hpp"

namespace uxl::trees {

struct SparseColumns {
  // Which of 32 rows have an entry, and the first one's place.
  struct Word {
    uint32_t rows, first;
  };

  // Checks that rows rise in each column, and that values are finite.
  SparseColumns(const float* values, const int32_t* rows, const int32_t* starts, Index height, Index width);
  void make_indexes(Team& team, Effort effort, Index spare_bytes, float resolution);

  Index entries() const { return starts[width]; }
  Index length(Index column) const { return starts[column + 1] - starts[column]; }

  void fetch(Index column, bool prefers_sorted) const {
    const bool is_sorted = prefers_sorted && sorted_rows.data();
    __builtin_prefetch((is_sorted ? sorted_rows.data() : rows) + starts[column]);
    __builtin_prefetch((is_sorted ? sorted_values.data() : values) + starts[column]);
  }

  const float* values;
  const int32_t *rows, *starts;
  Index height, width;

  // Each column's length, or 255 if it is longer, or has a value too close to zero to be split from it.
  std::vector<uint8_t> plain_lengths;
  std::vector<bool> is_positive;  // whether a column has no value below zero
  // For each long column, the place of its words, and for the others -1.
  std::vector<int32_t> first_words;
  Buffer<Word> words;
  // The columns of each row's entries.
  Buffer<int32_t> row_starts, row_columns;
  // Each column's entries in the order of their values.
  Buffer<int32_t> sorted_rows;
  Buffer<float> sorted_values;

 private:
  void index_long_columns(Team& team, Index& spare_bytes);
  void index_rows(Team& team);
  void sort_columns(Team& team);
};

}  // namespace uxl::trees
