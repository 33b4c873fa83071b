// Views of the caller's matrices, and aligned scratch memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "runtime/system.hpp"

namespace uxl {

using Index = std::ptrdiff_t;

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

// Whether every index lies in [0, end).
template <class I>
bool all_below(const I* indices, Index count, Index end) {
  return std::all_of(indices, indices + count, [end](I index) { return index >= 0 && index < end; });
}

// Any strides, counted in elements.
template <class T>
struct Matrix {
  const T* data;
  Index rows, cols, row_stride, col_stride;

  const T* row(Index i) const { return data + i * row_stride; }
  T operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
};

struct Csr {
  const double* values;
  const int32_t* columns;
  const int32_t* starts;
  Index rows, cols;
};

// A CSR matrix, or the transpose of a CSC one. A row's indices are in range, in any order, and may repeat.
template <class T>
struct Compressed {
  const T* values;
  const int32_t *indices, *starts;
  Index rows, cols;

  Index entries() const { return starts[rows]; }

  // Calls visit(index, value) for a row's entries, in order. They are read a few at a time, since on many
  // machines a load waits for the address of every earlier store.
  template <class Visit>
  inline __attribute__((always_inline)) void scatter(Index row, Visit visit) const {
    constexpr int kBatch = 8;
    Index k = starts[row];
    const Index end = starts[row + 1];
    for (; k + kBatch <= end; k += kBatch) {
      Index at[kBatch];
      T own[kBatch];
      _Pragma("GCC unroll 8") for (int i = 0; i < kBatch; ++i) at[i] = indices[k + i], own[i] = values[k + i];
      asm volatile("" ::: "memory");
      _Pragma("GCC unroll 8") for (int i = 0; i < kBatch; ++i) visit(at[i], own[i]);
    }
    for (; k < end; ++k) visit(Index(indices[k]), values[k]);
  }
};

// Uninitialised, aligned to a cache line, and on huge pages when large: page faults are a large part
// of a short call.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index count) { reserve(count); }
  Buffer(Index count, T value) : Buffer(count) { std::fill_n(data(), count, value); }

  // Growing discards the contents.
  void reserve(Index count) {
    if (count <= capacity_) return;
    constexpr Index kHugePage = 2 << 20;
    if (count > PTRDIFF_MAX / 2 / Index(sizeof(T))) throw std::bad_alloc();
    const Index bytes = count * sizeof(T), alignment = bytes >= 2 * kHugePage ? kHugePage : 64;
    capacity_ = 0;
    memory_.reset();
    const Free free{std::align_val_t(alignment)};
    memory_ = {static_cast<T*>(operator new(round_up(bytes, alignment), free.alignment, std::nothrow)), free};
    if (!memory_) throw std::bad_alloc();
    if (alignment == kHugePage) os::prefer_huge_pages(data(), bytes);
    capacity_ = count;
  }

  T* data() const { return memory_.get(); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  struct Free {
    std::align_val_t alignment;
    void operator()(T* memory) const { operator delete(memory, alignment); }
  };
  std::unique_ptr<T, Free> memory_;
  Index capacity_ = 0;
};

}  // namespace uxl
