# Enables C++ and finds Python's headers, or else sets `obstacle` to what this machine lacks.
include(CheckLanguage)
include(CheckSourceCompiles)

if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)  # an earlier build in this folder may have found none
  # CMake's own first choice on Windows is a compiler that the kernels cannot use.
  find_program(clang clang++ NO_CACHE)
  if(CMAKE_HOST_WIN32 AND clang AND NOT DEFINED ENV{CXX})
    set(ENV{CXX} "${clang}")
  endif()
endif()
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  set(obstacle "no C++ compiler was found")
  return()
endif()
enable_language(CXX)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# Microsoft's compiler has no vector extensions, and GCC for Windows misaligns wide vectors on the stack.
if(WIN32 AND NOT (MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  set(obstacle "the compiler, ${compiler}, is not a Clang for MinGW")
  return()
endif()

if(CMAKE_SIZEOF_VOID_P LESS 8)
  set(obstacle "the compiler, ${compiler}, is not for a 64-bit system")
  return()
endif()

file(READ ${CMAKE_CURRENT_LIST_DIR}/features.cpp features)
check_source_compiles(CXX "${features}" has_features)
if(NOT has_features)
  unset(has_features CACHE)
  set(obstacle "the compiler, ${compiler}, lacks parts of C++20")
  return()
endif()

# From Python 3.12 on, modules marked STABLE_ABI serve every later release too, unless it is free-threaded.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_Development.Module_FOUND)
  set(obstacle "Python's C headers were not found")
endif()
