// The columns of X as codes, made once for all the trees of a fit. A column is kept as ranks in 8, 16
// or 32 bits beside its sorted values, as its floats' codes, as a plain copy, or not at all and read from X.
#pragma once

#include "runtime/team.hpp"
#include "trees/codes.hpp"

namespace uxl::trees {

// The range of a node's codes in one column, less the `missing` ones, which are kMissing.
struct Span {
  Code lowest, highest;
  Index missing;
};

// Thrown on infinity, and on NaN where it is not allowed.
struct NotFinite {};

struct Column {
  Span gather(const uint32_t* rows, Index count, Code* codes) const;

  UXL_INLINE void fetch(const uint32_t* rows, Index count) const {
    const uint8_t* const first = code_bytes ? stored : reinterpret_cast<const uint8_t*>(source);
    const Index step = code_bytes ? code_bytes : stride * Index(sizeof(float));
    for (Index i = 0; i < count; ++i) __builtin_prefetch(first + rows[i] * step);
  }

  bool is_ranked() const { return !values.empty(); }
  float value(Code code) const { return is_ranked() ? values[code] : float_of(code); }

  // Whether two values, in order, are too close to split between.
  bool tied(Code low, Code high) const {
    return low == high || (Index(high) - low <= widest_tie && value(high) <= value(low) + resolution);
  }

  bool is_constant(const Span& span, Index count) const {
    return span.missing ? span.missing == count : tied(span.lowest, span.highest);
  }

  const float* source;
  Index stride;
  float resolution;
  bool allow_nan;
  int code_bytes = 0;
  Code missing_code = kMissing;
  Index widest_tie = UINT32_MAX;
  uint8_t* stored = nullptr;
  std::vector<float> values = {};
};

struct SparseColumns;

// How much preparation the fit will repay.
enum class Effort { kNone, kCopyFloats, kCopy, kRankFewValues, kRank };

struct Columns {
  std::vector<Column> each;
  std::vector<Buffer<uint8_t>> memory;  // a few large blocks, which huge pages can back
};

// Columns past `spare_bytes` stay in X, which must outlive the result.
Columns prepare_columns(Team& team, const Matrix<float>& X, Effort effort, Index spare_bytes,
                        float resolution, bool allow_nan);

// The same for a CSC matrix. It gives no columns unless the spare bytes hold them all.
Columns expand_columns(Team& team, const SparseColumns& X, Effort effort, Index spare_bytes,
                       float resolution);

}  // namespace uxl::trees
