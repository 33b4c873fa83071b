// One value at a time, with the C library's exp and tanh.
// Sparse rows are merged by column.
#include <nanobind/nanobind.h>

#include "svm/libsvm_kernel.hpp"

namespace uxl {
namespace {

namespace nb = nanobind;

// Visits each column in which either row has an entry.
template <class Visit>
void merge_rows(const Csr& A, Index a, const Csr& B, Index b, Visit visit) {
  Index left = A.starts[a], right = B.starts[b];
  const Index left_end = A.starts[a + 1], right_end = B.starts[b + 1];
  while (left < left_end || right < right_end) {
    const int32_t in_a = left < left_end ? A.columns[left] : INT32_MAX;
    const int32_t in_b = right < right_end ? B.columns[right] : INT32_MAX;
    const double x = in_a <= in_b ? A.values[left++] : 0;
    visit(x, in_b <= in_a ? B.values[right++] : 0);
  }
}

}  // namespace

LibsvmKernel::LibsvmKernel(KernelFunction function) : function(function) {
  static_assert(std::endian::native == std::endian::little);
  const nb::object capsule = nb::module_::import_("scipy.linalg.cython_blas").attr("__pyx_capi__")["ddot"];
  void* address = PyCapsule_GetPointer(capsule.ptr(), PyCapsule_GetName(capsule.ptr()));
  if (!address) throw nb::python_error();
  ddot_ = reinterpret_cast<decltype(ddot_)>(address);
}

double LibsvmKernel::blas_dot(const double* a, const double* b, int64_t count) const {
  int64_t step = 1;
  return ddot_(&count, a, &step, b, &step);
}

double LibsvmKernel::dot(const Points& A, Index a, const Points& B, Index b) const {
  if (!A.is_sparse) return blas_dot(A.dense.row(a), B.dense.row(b), A.cols);
  double total = 0;
  merge_rows(A.sparse, a, B.sparse, b, [&](double x, double y) { total = multiply_add(x, y, total); });
  return total;
}

double LibsvmKernel::of_product(double product, double norm_a, double norm_b) const {
  if (function.kind == KernelFunction::kRbf)
    return std::exp(-function.gamma * (norm_a + norm_b - 2 * product));
  if (function.kind == KernelFunction::kLinear) return product;
  const double base = multiply_add(product, function.gamma, function.coef0);
  return function.kind == KernelFunction::kSigmoid ? std::tanh(base) : function.raised(splat(base))[0];
}

double LibsvmKernel::between(const Points& A, Index a, const Points& B, Index b, double* scratch) const {
  if (function.kind != KernelFunction::kRbf) return of_product(dot(A, a, B, b), 0, 0);
  double square = 0;
  if (A.is_sparse) {
    merge_rows(A.sparse, a, B.sparse, b,
               [&](double x, double y) { square = multiply_add(x - y, x - y, square); });
  } else {
    std::transform(A.dense.row(a), A.dense.row(a + 1), B.dense.row(b), scratch, std::minus());
    square = blas_dot(scratch, scratch, A.cols);
  }
  return std::exp(-function.gamma * square);
}

Vec<double> LibsvmKernel::add_products(Vec<double> total, const double* coefficients, const double* values,
                                       Index count) {
  for (Index k = 0; k < count; ++k)
    total = multiply_add(load(values + k * kLanes<double>), coefficients[k], total);
  return total;
}

}  // namespace uxl
