// A row-major matrix that a SYCL queue can reach, with the part of nb::ndarray's interface that we use.
// Python passes (address, rows, columns, dtype.char). DLPack cannot describe memory of a user's own context.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <type_traits>

namespace bindings {

template <class T>
struct Matrix {
  uintptr_t address;
  size_t extents[2];

  T* data() const { return reinterpret_cast<T*>(address); }
  size_t shape(int axis) const { return extents[axis]; }
};

}  // namespace bindings

template <class T>
struct nanobind::detail::type_caster<bindings::Matrix<T>> {
  NB_TYPE_CASTER(bindings::Matrix<T>, const_name("tuple[int, int, int, str]"))

  static constexpr char kCode = std::is_integral_v<T> ? 'i' : sizeof(T) == 4 ? 'f' : 'd';

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (!isinstance<nanobind::tuple>(source) || len(source) != 4) return false;
    char code = 0;
    return try_cast(source[3], code) && code == kCode && try_cast(source[0], value.address) &&
           try_cast(source[1], value.extents[0]) && try_cast(source[2], value.extents[1]);
  }
};
