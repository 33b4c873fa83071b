// A kernel is named by a number and scikit-learn's three parameters. `with_kernel` turns those into one of
// oneDAL's descriptor types.
#pragma once

#include <cmath>
#include <oneapi/dal/algo/svm.hpp>

#include "bindings.hpp"

namespace bindings {

struct Kernel {
  int kind;
  double gamma, coef0;
  int degree;
};

template <class T, class Use>
void with_kernel(const Kernel& k, Use use) {
  if (k.kind == 0) return use(dal::linear_kernel::descriptor<T>());
  if (k.kind == 2) return use(dal::rbf_kernel::descriptor<T>().set_sigma(std::sqrt(0.5 / k.gamma)));
#ifndef ONEDAL_DATA_PARALLEL
  if (k.kind == 1)
    return use(
        dal::polynomial_kernel::descriptor<T>().set_scale(k.gamma).set_shift(k.coef0).set_degree(k.degree));
  if (k.kind == 3) return use(dal::sigmoid_kernel::descriptor<T>().set_scale(k.gamma).set_shift(k.coef0));
#endif
  throw std::invalid_argument("oneDAL has no such kernel on this device");
}

}  // namespace bindings
