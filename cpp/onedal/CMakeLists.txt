# The bindings are built where oneDAL is found. Without it the package still works, and says why.
# locate.py sets ONEDAL_INCLUDE, ONEDAL_LIBRARIES and ONEDAL_RPATH, and fails if DALROOT is of no use.
execute_process(
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/locate.py ${CMAKE_SYSTEM_PROCESSOR}
  OUTPUT_VARIABLE settings COMMAND_ERROR_IS_FATAL ANY)
cmake_language(EVAL CODE "${settings}")
if(NOT ONEDAL_LIBRARIES)
  message(WARNING "oneDAL was not found, so onedal_bindings is built without its extension module")
  return()
endif()
message(STATUS "oneDAL: ${ONEDAL_LIBRARIES}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_host STABLE_ABI FREE_THREADED NB_STATIC NB_DOMAIN onedal_host ${sources})
target_include_directories(_host SYSTEM PRIVATE ${ONEDAL_INCLUDE})
target_compile_definitions(_host PRIVATE BINDINGS_MODULE=_host)
target_compile_options(_host PRIVATE -Wall -Wextra)
# oneDAL's libraries declare few of their own dependencies, so this module declares them all. An RPATH,
# unlike a RUNPATH, also serves their search for TBB.
target_link_options(_host PRIVATE LINKER:--no-as-needed LINKER:--disable-new-dtags)
target_link_libraries(_host PRIVATE ${ONEDAL_LIBRARIES} Threads::Threads)
set_target_properties(_host PROPERTIES INSTALL_RPATH "${ONEDAL_RPATH}" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS _host LIBRARY DESTINATION onedal_bindings)
include(device.cmake)
