// Brute force: meets every pair of a block of queries and a list of rows, and offers those that may lie
// within the query's limit, with proven bounds on their reduced distance. Matrices are row-major.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "neighbours/norm.hpp"
#include "runtime/module.hpp"
#include "runtime/team.hpp"

namespace uxl {

using AnyFloats = nb::ndarray<nb::ro, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using RowList = std::span<const int32_t>;

// A matrix of float or of double. For the cosine distance a row is read at unit length, with two more
// columns. A row of zeros points along the one of those that `zero_axis` names.
struct Points {
  Points(const AnyFloats& array, bool cosine, int zero_axis);

  // The rows as they are stored.
  template <class Action>
  void with(Action action) const {
    const Index width = cosine ? cols - 2 : cols;
    single ? action(Matrix<float>{static_cast<const float*>(data), rows, width, width, 1})
           : action(Matrix<double>{static_cast<const double*>(data), rows, width, width, 1});
  }

  // Calls action(values), which lie in `spare` unless they can be read in place.
  template <class Action>
  void with_row(Index row, double* spare, Action action) const {
    if (!cosine) return with([&](auto X) { action(X.row(row)); });
    read(row, spare), action(static_cast<const double*>(spare));
  }

  void read(Index row, double* out) const;

  const void* data;
  Index rows, cols;
  bool single, cosine;
  int zero_axis;
};

// `origin` is any point amid the data. It affects the speed, and never the answer.
struct Space {
  Space(const AnyFloats& X, const AnyFloats& queries, const In<double>& origin, double p,
        bool cosine = false);

  // How many of `count` queries a block should hold, if each needs `bytes` besides its coordinates.
  Index block_size(const Team& team, Index count, Index bytes) const;

  Points X, queries;
  const double* origin;
  Norm norm;
};

inline std::vector<int32_t> row_range(Index begin, Index end) {
  std::vector<int32_t> rows(end - begin);
  std::iota(rows.begin(), rows.end(), int32_t(begin));
  return rows;
}

// A search derives from this. Queries are named by their place in the block.
class Scan {
 public:
  Scan(const Space& space, RowList queries, double limit);
  virtual ~Scan() = default;

  // Each query is offered its rows in the order of the list. A search for k neighbours has no use for more
  // `copies` of a row than k, and may not be offered the later ones.
  void run(Team& team, RowList rows, Index copies = INT32_MAX);

 protected:
  virtual void offer(Index query, int32_t row, double lower, double upper) = 0;

  void measure(Index query, RowList rows, double* reduced);
  double measure_one(Index query, int32_t row);
  // A Euclidean reduced distance, summed in another order, which is much faster on a long row.
  double estimate_one(Index query, int32_t row);
  // Whether a row that was offered with this upper bound does lie within the limit.
  bool confirm(Index query, int32_t row, double upper);

  const Space& space_;
  const RowList queries_;
  std::vector<double> limits_;  // a negative one ends its query's search
  Index allowance_ = 16;        // the measuring that a query needs however tight the bounds are

 private:
  template <class T>
  RowList screen(Team& team, RowList rows, Index pairs_per_measure);
  RowList screen_in_place(Team& team, RowList rows);
  void measure_all(Team& team, RowList rows);
  void read_query(Index query, double* out) const { space_.queries.read(queries_[query], out); }
  void gather(RowList rows, double* panel);

  Buffer<double> scratch_, spare_;
  Index measured_ = 0;
};

}  // namespace uxl
