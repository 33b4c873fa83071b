// For a result whose size is known only afterwards.
#pragma once

#include "runtime/module.hpp"

namespace uxl {

// NumPy takes over the vector's memory. Needs the GIL.
template <class T>
nb::ndarray<nb::numpy, T, nb::ndim<1>> to_array(std::vector<T>& values) {
  values.reserve(1);  // an empty array needs an address too
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return {kept->data(), {kept->size()}, owner};
}

}  // namespace uxl
