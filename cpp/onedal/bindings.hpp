// What every algorithm's file shares: registration, and the Target that it computes on.
// Only Target knows host memory from device memory, so the same files compile for SYCL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <oneapi/dal/compute.hpp>
#include <oneapi/dal/infer.hpp>
#include <oneapi/dal/table/homogen.hpp>
#include <oneapi/dal/table/row_accessor.hpp>
#include <oneapi/dal/train.hpp>
#include <stdexcept>

#ifdef ONEDAL_DATA_PARALLEL
#include "device/matrix.hpp"
#endif

namespace bindings {

namespace nb = nanobind;
namespace dal = oneapi::dal;

// `const Binding binding([](nb::module_& module) { ... });` at file scope adds to the module.
struct Binding {
  explicit Binding(void (*define)(nb::module_&));
};

// Arguments are never converted, so a contiguous input is never copied.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, ((void)sizeof(Arguments), nb::arg().noconvert())...);
}

#ifdef ONEDAL_DATA_PARALLEL
template <class T>
using Input = Matrix<const T>;
template <class T>
using Output = Matrix<T>;
#else
template <class T>
using Input = nb::ndarray<const T, nb::ndim<2>, nb::any_contig>;
template <class T>
using Output = nb::ndarray<T, nb::ndim<2>, nb::c_contig>;
#endif

// While it lives the GIL is released, oneDAL has `threads` threads, and a fork waits.
class Computing {
 public:
  explicit Computing(int threads);
  ~Computing();
  Computing(const Computing&) = delete;

 private:
  void* python_state_;
};

struct Target {
  int threads;
#ifdef ONEDAL_DATA_PARALLEL
  sycl::queue queue;

  // Calls `function` with the queue in front, which is how oneDAL selects its device kernels.
  template <class Function, class... Arguments>
  auto on(Function function, const Arguments&... arguments) {
    return function(queue, arguments...);
  }
#else
  template <class Function, class... Arguments>
  auto on(Function function, const Arguments&... arguments) {
    return function(arguments...);
  }
#endif

  template <class T>
  dal::table wrap(const Input<T>& array) {
    const int64_t rows = array.shape(0), cols = array.shape(1);
#ifdef ONEDAL_DATA_PARALLEL
    return dal::homogen_table::wrap(queue, array.data(), rows, cols);
#else
    const bool by_row = rows == 1 || cols == 1 || array.stride(1) == 1;
    const auto layout = by_row ? dal::data_layout::row_major : dal::data_layout::column_major;
    return dal::homogen_table::wrap(array.data(), rows, cols, layout);
#endif
  }

  // Copies a result to the first rows of an array. With a queue, that may be on the host or the device.
  template <class T>
  void read(const dal::table& table, const Output<T>& out) {
    if (!table.has_data()) return;
    if (size_t(table.get_row_count()) > out.shape(0) || size_t(table.get_column_count()) != out.shape(1))
      throw std::runtime_error("oneDAL returned a result of an unexpected shape");
#ifdef ONEDAL_DATA_PARALLEL
    const auto values = dal::row_accessor<const T>(table).pull(queue, {0, -1}, sycl::usm::alloc::device);
    queue.memcpy(out.data(), values.get_data(), values.get_size()).wait_and_throw();
#else
    const auto values = dal::row_accessor<const T>(table).pull();
    std::copy_n(values.get_data(), values.get_count(), out.data());
#endif
  }

  template <class... Arguments>
  auto compute(const Arguments&... arguments) {
    return on([](auto&... all) { return dal::compute(all...); }, arguments...);
  }
  template <class... Arguments>
  auto train(const Arguments&... arguments) {
    return on([](auto&... all) { return dal::train(all...); }, arguments...);
  }
  template <class... Arguments>
  auto infer(const Arguments&... arguments) {
    return on([](auto&... all) { return dal::infer(all...); }, arguments...);
  }
};

}  // namespace bindings
