# A CMake toolchain: Clang on Linux, with the MinGW headers and libraries in the folder that MINGW names.
# They are those for the Universal C Runtime, so our exp and log are the very ones that stock calls.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(target x86_64-w64-mingw32)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_CXX_COMPILER_TARGET ${target})
set(CMAKE_RC_COMPILER llvm-rc-19)

set(system $ENV{MINGW}/${target}/sysroot/usr)
file(GLOB gcc $ENV{MINGW}/lib/gcc/${target}/*)
set(CMAKE_SYSROOT ${system})
# GCC built that libstdc++, and emulates thread-local storage.
set(CMAKE_CXX_FLAGS_INIT "-femulated-tls -nostdinc++ -isystem ${gcc}/include/c++ -isystem ${gcc}/include/c++/${target}")
foreach(kind EXE MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -L${gcc} -B${gcc}")
endforeach()
