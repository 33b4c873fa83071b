# The bindings are built where oneDAL is found. Without it the package still works, and says why.
execute_process(
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/locate.py
  OUTPUT_VARIABLE wheel_folders OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(ONEDAL_INCLUDE oneapi/dal.hpp HINTS ${wheel_folders} NO_DEFAULT_PATH NO_CACHE)
set(libraries "")
foreach(name onedal onedal_parameters onedal_core onedal_thread)
  find_file(${name}_file lib${name}.so.4 HINTS ${wheel_folders} NO_DEFAULT_PATH NO_CACHE)
  list(APPEND libraries ${${name}_file})
endforeach()
if(NOT ONEDAL_INCLUDE OR libraries MATCHES "NOTFOUND")
  message(WARNING "oneDAL was not found, so onedal_bindings is built without its extension module")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_host NB_STATIC NB_DOMAIN onedal_host ${sources})
target_include_directories(_host SYSTEM PRIVATE ${ONEDAL_INCLUDE} ${ONEDAL_INCLUDE}/dal)
target_compile_definitions(_host PRIVATE BINDINGS_MODULE=_host)
target_compile_options(_host PRIVATE -Wall -Wextra)
# oneDAL's libraries declare few of their own dependencies, so this module declares them all. An RPATH,
# unlike a RUNPATH, also serves their search for TBB. Its entries are a prefix's lib/ and a --target's.
target_link_options(_host PRIVATE LINKER:--no-as-needed LINKER:--disable-new-dtags)
target_link_libraries(_host PRIVATE ${libraries} Threads::Threads)
set_target_properties(_host PROPERTIES INSTALL_RPATH "$ORIGIN/../../..;$ORIGIN/../lib" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS _host LIBRARY DESTINATION onedal_bindings)
include(device.cmake)
