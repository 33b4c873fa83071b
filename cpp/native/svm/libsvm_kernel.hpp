// Single kernel values with the very roundings of scikit-learn's libsvm, for where the last bits decide.
// Dense rows are contiguous and go to SciPy's BLAS, as there. Sparse rows have ascending columns.
#pragma once

#include "svm/kernel_function.hpp"

namespace uxl {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// a * b + c, rounded as in libsvm when a *_strict.cpp file calls it: scikit-learn's builds for Arm fuse it
// in their C++, though not in their C.
template <class V>
UXL_INLINE V multiply_add(V a, double b, V c) {
#if defined(__aarch64__)
  if constexpr (std::is_same_v<V, double>)
    return std::fma(a, b, c);
  else
    return vfmaq_n_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// The rows of a dense or a sparse matrix.
struct Points {
  Points(const double* data, Index rows, Index cols)
      : rows(rows), cols(cols), is_sparse(false), dense{data, rows, cols, cols, 1} {
    require(cols > 0 && cols <= INT32_MAX, "the number of columns is out of range");
  }
  explicit Points(Csr X) : rows(X.rows), cols(X.cols), is_sparse(true), sparse(X) {}

  Index rows, cols;
  bool is_sparse;
  Matrix<double> dense{};
  Csr sparse{};
};

class LibsvmKernel {
 public:
  // Needs the GIL.
  explicit LibsvmKernel(KernelFunction function);

  double dot(const Points& A, Index a, const Points& B, Index b) const;
  // In a fit, from the rows' product and their squared norms.
  double of_product(double product, double norm_a, double norm_b) const;
  // In a prediction. `scratch` has room for a dense row.
  double between(const Points& A, Index a, const Points& B, Index b, double* scratch) const;
  // `total` plus the products, taken in order. `values` has a vector of rows for each coefficient.
  static Vec<double> add_products(Vec<double> total, const double* coefficients, const double* values,
                                  Index count);

  const KernelFunction function;

 private:
  double blas_dot(const double* a, const double* b, int64_t count) const;

  // Its integers have 32 or 64 bits, and on a little-endian machine the wider serve for both.
  double (*ddot_)(int64_t*, const double*, int64_t*, const double*, int64_t*);
};

}  // namespace uxl
