# The kernels are compiled once for each vector width, into a module each, and Python imports the
# widest that the CPU runs. Whole modules keep a wide copy of an inline function out of narrow code.
set(flags_baseline "")
set(flags_avx2 -mavx2 -mfma -mbmi2 -mpopcnt)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
# A Mac builds for the architectures that it is given, and a module for both has only the baseline.
set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
if(processor MATCHES "^(x86_64|AMD64|amd64)$")
  set(default_widths baseline avx2 avx512)
else()
  set(default_widths baseline)
endif()
set(SKLEARNEX_UXL_WIDTHS "" CACHE STRING "Vector widths to build; empty means all")
if(NOT SKLEARNEX_UXL_WIDTHS)
  set(SKLEARNEX_UXL_WIDTHS ${default_widths})
endif()

set(destination sklearnex_uxl/backends/native)
nanobind_add_module(_cpu STABLE_ABI FREE_THREADED NB_STATIC cpu.cpp)
install(TARGETS _cpu LIBRARY DESTINATION ${destination})

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
# A file named *_strict.cpp rounds every product, as scikit-learn's own loops do. It takes no precompiled
# header, which can bring its own -ffp-contract with it, as GCC's does on aarch64.
file(GLOB strict_sources CONFIGURE_DEPENDS */*_strict.cpp)
set_source_files_properties(${strict_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=off
                            SKIP_PRECOMPILE_HEADERS ON)

# Parsing these takes longer than compiling most kernels. The AVX-512 build leaves the intrinsics to
# runtime/simd.hpp, which silences GCC 12's warnings about them.
set(headers <nanobind/nanobind.h> <nanobind/ndarray.h> <algorithm> <atomic> <chrono> <cmath> <functional> <map>
            <memory> <mutex> <numeric> <string> <thread> <vector>)
set(headers_avx2 <immintrin.h>)

foreach(width ${SKLEARNEX_UXL_WIDTHS})
  if(NOT width IN_LIST default_widths)
    list(JOIN default_widths ", " valid)
    message(FATAL_ERROR "SKLEARNEX_UXL_WIDTHS holds ${width}, but ${processor} has only: ${valid}")
  endif()
  set(module _kernels_${width})
  nanobind_add_module(${module} STABLE_ABI FREE_THREADED NB_STATIC NOMINSIZE NB_DOMAIN ${module} ${sources})
  target_include_directories(${module} PRIVATE .)
  target_compile_definitions(${module} PRIVATE KERNELS_MODULE=${module})
  target_compile_options(${module} PRIVATE -O2 -ftree-vectorize -ffp-contract=fast -fno-math-errno
                         -Wall -Wextra -Wno-psabi ${flags_${width}})
  target_precompile_headers(${module} PRIVATE ${headers} ${headers_${width}})
  target_link_libraries(${module} PRIVATE Threads::Threads)
  install(TARGETS ${module} LIBRARY DESTINATION ${destination})
endforeach()
