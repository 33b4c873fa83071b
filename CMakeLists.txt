cmake_minimum_required(VERSION 3.21)
project(sklearnex_uxl LANGUAGES NONE)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
option(SKLEARNEX_UXL_ONEDAL "Build the bindings of oneDAL, where it is found" ON)

include(cpp/toolchain.cmake)
if(obstacle)
  if("$ENV{SKLEARNEX_UXL_PURE_PYTHON}" STREQUAL "0")
    message(FATAL_ERROR "SKLEARNEX_UXL_PURE_PYTHON is 0, but the kernels cannot be compiled: ${obstacle}")
  endif()
  message(WARNING "This is a pure-Python install, because ${obstacle}")
  # backends/installation.py reads it.
  file(WRITE ${CMAKE_BINARY_DIR}/not_compiled.txt "${obstacle}")
  install(FILES ${CMAKE_BINARY_DIR}/not_compiled.txt DESTINATION sklearnex_uxl/backends)
  return()
endif()

# pip puts nanobind in a folder of the build environment that CMake is not told about.
execute_process(COMMAND ${Python_EXECUTABLE} -X utf8 -m nanobind --cmake_dir ENCODING UTF-8
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)
if(MINGW)
  # Python's folders hold none of MinGW's own libraries.
  add_link_options(-static)
endif()

add_subdirectory(cpp/native)
# oneDAL has no release for macOS, and its libraries for Windows have Microsoft's C++ ABI, which MinGW lacks.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND SKLEARNEX_UXL_ONEDAL)
  add_subdirectory(cpp/onedal)
endif()
