// Training of the four kinds of SVM, for two classes or a regression, and one machine's decision values.
// Rows are dense or CSR.
#include <nanobind/stl/variant.h>

#include <oneapi/dal/table/csr.hpp>
#include <variant>

#include "svm_kernel.hpp"

namespace bindings {
namespace {

namespace svm = dal::svm;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig>;

// Its indices count from one.
struct Csr {
  Vector<double> values;
  Vector<int64_t> indices, starts;
  int64_t columns;
};

template <class T>
using Rows = std::variant<Input<T>, Csr>;

template <class T>
dal::table table_of(Target& target, const Rows<T>& rows) {
  const Csr* csr = std::get_if<Csr>(&rows);
  if (!csr) return target.wrap(std::get<0>(rows));
  return dal::csr_table::wrap(csr->values.data(), csr->indices.data(), csr->starts.data(),
                              csr->starts.size() - 1, csr->columns);
}

struct Solver {
  bool regresses;
  double nu;  // zero for C-SVC and epsilon-SVR
  double epsilon, tolerance;
  int64_t max_rounds;
  double cache_megabytes;
};

// Returns how many rows of `support` and `coefficients` were filled. With a nu, all rows have the first
// bound.
template <class T>
int64_t svm_train(Target& target, Rows<T> X, Input<T> y, Input<T> bounds, const Kernel& kernel,
                  const Solver& solver, Output<int32_t> support, Output<T> coefficients, Output<T> bias,
                  Output<int32_t> rounds) {
  const Computing computing(target.threads);
  int64_t count = 0;
  const auto train = [&](auto descriptor) {
    descriptor.set_accuracy_threshold(solver.tolerance).set_tau(1e-12);
    descriptor.set_max_iteration_count(solver.max_rounds).set_cache_size(solver.cache_megabytes);
    const auto result = target.train(descriptor, table_of(target, X), target.wrap(y),
                                     solver.nu ? dal::table() : target.wrap(bounds));
    count = result.get_support_vector_count();
    target.read(result.get_support_indices(), support);
    target.read(result.get_coeffs(), coefficients);
    target.read(result.get_biases(), bias);
    target.read(result.get_iteration_counts(), rounds);
  };
  with_kernel<T>(kernel, [&]<class Function>(const Function& function) {
    const auto form = [&]<class Task>(Task) {
      return svm::descriptor<T, svm::method::thunder, Task, Function>(function);
    };
    if (solver.regresses && solver.nu)
      train(form(svm::task::nu_regression()).set_nu(solver.nu).set_c(bounds.data()[0]));
    else if (solver.regresses)
      train(form(svm::task::regression()).set_epsilon(solver.epsilon).set_c(1));
    else if (solver.nu)
      train(form(svm::task::nu_classification()).set_nu(solver.nu));
    else
      train(form(svm::task::classification()).set_c(1));
  });
  return count;
}

void svm_decide(Target& target, Rows<double> X, Rows<double> vectors, Input<double> coefficients,
                Input<double> bias, const Kernel& kernel, Output<double> out) {
  using Task = svm::task::regression;
  const Computing computing(target.threads);
  auto model = svm::model<Task>().set_support_vectors(table_of(target, vectors));
  model.set_coeffs(target.wrap(coefficients)).set_biases(target.wrap(bias));
  with_kernel<double>(kernel, [&]<class Function>(const Function& function) {
    const svm::descriptor<double, svm::method::thunder, Task, Function> descriptor(function);
    target.read(target.infer(descriptor, model, table_of(target, X)).get_responses(), out);
  });
}

const Binding binding([](nb::module_& module) {
  nb::class_<Csr>(module, "Csr").def(nb::init<Vector<double>, Vector<int64_t>, Vector<int64_t>, int64_t>());
  nb::class_<Solver>(module, "Solver").def(nb::init<bool, double, double, double, int64_t, double>());
  define(module, "svm_train", svm_train<float>);
  define(module, "svm_train", svm_train<double>);
  define(module, "svm_decide", svm_decide);
});

}  // namespace
}  // namespace bindings
