# The module for SYCL devices: the host module's sources and settings, with ONEDAL_DATA_PARALLEL defined.
# It holds no device code, so it needs SYCL's headers but not its compiler.
function(add_device_module)
  get_target_property(folders _host INCLUDE_DIRECTORIES)
  get_target_property(linked _host LINK_LIBRARIES)
  list(FILTER linked INCLUDE REGEX "libonedal_(core|thread)\\.so")
  list(TRANSFORM linked REPLACE "/[^/]*$" "" OUTPUT_VARIABLE library_folders)
  # Only the SYCL that was installed beside oneDAL is known to suit it.
  find_path(sycl_include sycl/sycl.hpp HINTS ${folders} NO_DEFAULT_PATH NO_CACHE)
  find_file(sycl_library libsycl.so.9 HINTS ${library_folders} NO_DEFAULT_PATH NO_CACHE)
  if(NOT sycl_include OR NOT sycl_library)
    message(STATUS "There is no SYCL beside oneDAL, so onedal_bindings is built without its device module")
    return()
  endif()

  # daal-gpu brings gigabytes. Empty libraries of the same names make the module ask for the real ones.
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  foreach(name onedal_dpc onedal_parameters_dpc)
    add_library(${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    set_target_properties(${name} PROPERTIES SOVERSION 4)
  endforeach()

  get_target_property(suffix _host SUFFIX)
  if(suffix MATCHES "abi3")
    set(abi STABLE_ABI)
  endif()
  nanobind_add_module(_device NB_STATIC FREE_THREADED ${abi} NB_DOMAIN onedal_device
    module.cpp kernel_matrix.cpp kmeans.cpp neighbours.cpp statistics.cpp
    device/dbscan.cpp device/finiteness.cpp device/logistic.cpp device/memory.cpp device/svm.cpp)
  foreach(property LINK_OPTIONS INSTALL_RPATH BUILD_WITH_INSTALL_RPATH)
    get_target_property(value _host ${property})
    set_target_properties(_device PROPERTIES ${property} "${value}")
  endforeach()
  target_include_directories(_device SYSTEM PRIVATE ${folders})
  target_compile_definitions(_device PRIVATE
    BINDINGS_MODULE=_device ONEDAL_DATA_PARALLEL SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
  target_compile_options(_device PRIVATE -Wall -Wextra)
  target_precompile_headers(_device PRIVATE bindings.hpp)
  target_link_libraries(_device PRIVATE onedal_dpc onedal_parameters_dpc ${linked} ${sycl_library} Threads::Threads)
  install(TARGETS _device LIBRARY DESTINATION onedal_bindings)
endfunction()

add_device_module()
