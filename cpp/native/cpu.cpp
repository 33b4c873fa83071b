// Which builds of the kernels this CPU can run. Compiled for the oldest CPU of its architecture.
#include <nanobind/nanobind.h>

namespace nb = nanobind;

NB_MODULE(_cpu, module) {
  module.def("widths", [] {
    nb::list widest_first;
#if defined(__x86_64__)
    const bool avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
      widest_first.append("avx512");
    if (avx2) widest_first.append("avx2");
#endif
    widest_first.append("baseline");
    return widest_first;
  });
}
