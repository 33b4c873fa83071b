// How a kernel's file binds itself to Python, and the array types of its arguments.
// Python allocates the outputs. A binding checks every shape, so no argument can cause a stray access.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <vector>

#include "runtime/matrix.hpp"

namespace uxl {

namespace nb = nanobind;

// `const Binding binding([](nb::module_& module) { ... });` at file scope adds to the module.
struct Binding {
  explicit Binding(void (*define)(nb::module_&));
};

// nanobind checks an array's dtype and strides, but not its address. Other arguments pass.
template <class... Arguments>
void require_aligned(const Arguments&... arguments) {
  const auto aligned = [](const auto& argument) {
    if constexpr (requires { argument.itemsize(); })
      return !(reinterpret_cast<uintptr_t>(argument.data()) & (argument.itemsize() - 1)) || !argument.size();
    return true;
  };
  require((aligned(arguments) && ...), "an array is not aligned");
}

// Binds one function, or its overloads. Arrays must arrive with the right dtype and layout: a silent
// conversion would copy an input, or lose an output.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  const auto checked = [function](Arguments... arguments) {
    require_aligned(arguments...);
    return function(std::move(arguments)...);
  };
  module.def(name, checked, ((void)sizeof(Arguments), nb::arg().noconvert())...);
}

template <class... Functions>
  requires(sizeof...(Functions) > 1)
void define(nb::module_& module, const char* name, Functions... overloads) {
  (define(module, name, overloads), ...);
}

template <class T>
using Strided = nb::ndarray<const T, nb::ndim<2>, nb::device::cpu>;
template <class T, int kDimensions = 1>
using In = nb::ndarray<const T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;
template <class T, int kDimensions = 1>
using Out = nb::ndarray<T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

template <class Array, class... Sizes>
void require_shape(const Array& array, const char* name, Sizes... sizes) {
  size_t axis = 0;
  if (!((Index(array.shape(axis++)) == Index(sizes)) && ...))
    throw std::invalid_argument(std::string(name) + " has the wrong shape");
}

template <class T>
Matrix<T> matrix(const Strided<T>& array) {
  require(array.shape(1) <= INT32_MAX, "the matrix has too many columns");
  return {array.data(), Index(array.shape(0)), Index(array.shape(1)), array.stride(0), array.stride(1)};
}

// An empty array stands for a weight of one on every row, and gives a null pointer.
inline const double* optional_weights(const In<double>& weights, Index rows) {
  if (weights.size() == 0) return nullptr;
  require_shape(weights, "weights", rows);
  return weights.data();
}

// Whether the indices are distinct, and lie in [0, end). Rising ones, the usual case, are read once.
inline bool distinct_below(const int32_t* first, const int32_t* last, Index end) {
  if (std::adjacent_find(first, last, std::greater_equal()) == last)
    return first == last || (*first >= 0 && last[-1] < end);
  std::vector<int32_t> sorted(first, last);
  std::sort(sorted.begin(), sorted.end());
  return std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end() && sorted.front() >= 0 &&
         sorted.back() < end;
}

// Checks the offsets of a compressed sparse matrix that has room for so many entries.
template <class I>
void require_offsets(const In<I>& starts, size_t room) {
  const I *first = starts.data(), *last = first + starts.size();
  require(first < last && *first == 0 && std::is_sorted(first, last) && size_t(last[-1]) <= room,
          "the sparse offsets are damaged");
}

template <class T>
Compressed<T> compressed(const In<T>& values, const In<int32_t>& indices, const In<int32_t>& starts,
                         Index cols) {
  require_aligned(values, indices, starts), require_offsets(starts, std::min(values.size(), indices.size()));
  require(cols >= 0 && cols <= INT32_MAX && starts.size() <= INT32_MAX,
          "the sparse matrix's shape is out of range");
  const Compressed<T> X{values.data(), indices.data(), starts.data(), Index(starts.size()) - 1, cols};
  uint32_t highest = 0;
  for (Index k = 0, end = X.entries(); k < end; ++k) highest = std::max<uint32_t>(highest, X.indices[k]);
  require(X.entries() == 0 || highest < cols, "a sparse index is out of range");
  return X;
}

// Checks the whole structure, since kernels index memory by it, and take a row's norm entry by entry.
inline Csr csr(const In<double>& values, const In<int32_t>& columns, const In<int32_t>& starts, Index cols) {
  require(starts.size() >= 1 && starts.size() <= INT32_MAX && cols >= 0 && cols <= INT32_MAX,
          "the sparse matrix's shape is out of range");
  const Csr X{values.data(), columns.data(), starts.data(), Index(starts.size()) - 1, cols};
  require_offsets(starts, std::min(values.size(), columns.size()));
  for (Index row = 0; row < X.rows; ++row)
    require(distinct_below(X.columns + X.starts[row], X.columns + X.starts[row + 1], cols),
            "a sparse column index is out of range, or repeated");
  return X;
}

}  // namespace uxl
