// The rows of a row-major or CSR matrix, for solvers that take one row at a time. A loop over a row's entries
// is written once: it gets vectors of a dense row's, and a sparse row's one by one, in their order.
#pragma once

#include "runtime/module.hpp"
#include "runtime/simd.hpp"

namespace uxl::solvers {

template <class T>
struct Row {
  const T* values;
  const int32_t* columns;  // null if it is dense
  Index size;

  // The start of it. The hardware follows a longer row by itself.
  UXL_INLINE void prefetch() const {
    const char* const bytes = reinterpret_cast<const char*>(values);
    if (!columns) {
      for (Index at = 0; at < std::min<Index>(size * sizeof(T) + 63, 1024); at += 64)
        __builtin_prefetch(bytes + at);
      return;
    }
    UXL_UNROLL for (int line = 0; line < 4; ++line) __builtin_prefetch(bytes + 64 * line);
    __builtin_prefetch(columns), __builtin_prefetch(columns + 16);
  }
};

// A dense matrix has no `starts`.
template <class T>
struct Rows {
  Rows(const In<T>& value_array, const In<int32_t>& column_array, const In<int32_t>& start_array, Index cols)
      : values(value_array.data()), cols(cols) {
    require(cols >= 1 && cols < INT32_MAX, "the number of columns is out of range");
    if (start_array.size()) {
      const Compressed<T> X = compressed(value_array, column_array, start_array, cols);
      static constexpr int32_t kNoColumns[1] = {};
      columns = X.entries() ? X.indices : kNoColumns, starts = X.starts, rows = X.rows, entries = X.entries();
    } else {
      entries = value_array.size(), rows = entries / cols;
      require(entries == rows * cols && rows < INT32_MAX, "the values do not fill the rows");
    }
    require(rows >= 1, "there must be rows");
  }

  UXL_INLINE Row<T> operator[](Index i) const {
    if (!starts) return {values + i * cols, nullptr, cols};
    return {values + starts[i], columns + starts[i], starts[i + 1] - starts[i]};
  }

  const T* values;
  const int32_t *columns = nullptr, *starts = nullptr;
  Index rows, cols, entries;
};

// An entry's place in the arrays that have a value for each column, or the place of a vector of entries.
template <class Value>
struct Place {
  Index column;

  template <class T>
  UXL_INLINE Value operator()(const T* array) const {
    if constexpr (std::is_same_v<Value, double>)
      return array[column];
    else
      return load_as<double>(array + column);
  }

  // Returns the value as it was stored.
  template <class T>
  UXL_INLINE Value set(T* array, Value value) const {
    if constexpr (std::is_same_v<Value, double>)
      array[column] = T(value);
    else
      store_as(array + column, value);
    return (*this)(array);
  }
};

template <class V>
struct Two {
  V first, second;

  UXL_INLINE void operator+=(const Two& other) { first += other.first, second += other.second; }
};
template <class V>
Two(V, V) -> Two<V>;

UXL_INLINE double magnitude(double value) { return std::abs(value); }
UXL_INLINE Vec<double> magnitude(Vec<double> value) { return abs_lanes(value); }

// Calls visit(place, x).
template <class T, class Visit>
UXL_INLINE void for_each_entry(const Row<T> row, Visit visit) {
  Index k = 0;
  if (row.columns) {
    for (; k + 4 <= row.size; k += 4) {  // as in `Compressed::scatter`
      Index at[4];
      UXL_UNROLL for (int v = 0; v < 4; ++v) at[v] = row.columns[k + v];
      UXL_UNROLL for (int v = 0; v < 4; ++v) visit(Place<double>{at[v]}, double(row.values[k + v]));
    }
    for (; k < row.size; ++k) visit(Place<double>{row.columns[k]}, double(row.values[k]));
    return;
  }
  for (; k + kLanes<double> <= row.size; k += kLanes<double>)
    visit(Place<Vec<double>>{k}, load_as<double>(row.values + k));
  for (; k < row.size; ++k) visit(Place<double>{k}, double(row.values[k]));
}

// Adds up the `Two` terms that term(place, x) returns, after `start`. A sparse row's are added in order.
template <class T, class Term>
UXL_INLINE Two<double> sum_entries(const Row<T> row, Term term, Two<double> start = {}) {
  constexpr Index kWidth = kLanes<double>;
  Index k = 0;
  if (row.columns) {
    for (; k < row.size; ++k) start += term(Place<double>{row.columns[k]}, double(row.values[k]));
    return start;
  }
  const auto at = [&](Index from) {
    return term(Place<Vec<double>>{from}, load_as<double>(row.values + from));
  };
  Two<Vec<double>> even{}, odd{};
  for (; k + 4 * kWidth <= row.size; k += 4 * kWidth) {
    auto near = at(k), far = at(k + kWidth);
    near += at(k + 2 * kWidth), far += at(k + 3 * kWidth);
    even += near, odd += far;
  }
  for (; k + kWidth <= row.size; k += kWidth) even += at(k);
  for (; k < row.size; ++k) start += term(Place<double>{k}, double(row.values[k]));
  even += odd;
  start += {sum_lanes(even.first), sum_lanes(even.second)};
  return start;
}

template <class T, class Term>
UXL_INLINE double total(const Row<T> row, Term term, double start = 0) {
  return sum_entries(row, [&](auto at, auto x) { return Two{term(at, x), x}; }, {start, 0}).first;
}

UXL_INLINE double dot(const Row<double> row, const double* w, double start = 0) {
  return total(row, [w](auto at, auto x) { return at(w) * x; }, start);
}

UXL_INLINE double squared_norm(const Row<double> row, double start = 0) {
  return total(row, [](auto, auto x) { return x * x; }, start);
}

template <class T>
UXL_INLINE void add_row(const Row<T> row, double factor, T* w) {
  for_each_entry(row, [=](auto at, auto x) { at.set(w, at(w) + factor * x); });
}

// A whole vector, as a dense row.
template <class T>
UXL_INLINE Row<T> whole(const T* values, Index size) {
  return {values, nullptr, size};
}

template <class T>
bool all_finite(const T* values, Index size) {
  return total(whole(values, size), [](auto, auto x) { return x * 0; }) == 0;
}

}  // namespace uxl::solvers
