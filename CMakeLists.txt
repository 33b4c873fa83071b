cmake_minimum_required(VERSION 3.21)
project(sklearnex_uxl LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(cpp/native)
add_subdirectory(cpp/onedal)

# Python reads this from site-packages as it starts. It does nothing until auto-loading is on.
install(FILES src/sklearnex_uxl.pth DESTINATION .)
