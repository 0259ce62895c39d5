# The Python package. In an ordinary build it is build/python/tune_mlir, whose Python files are
# links to those here.

if(NOT Python_EXECUTABLE AND TUNE_TEST_PYTHON)
  set(Python_EXECUTABLE ${TUNE_TEST_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 REQUIRED CONFIG)

block()
  # nanobind's own sources are not ours to lint.
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set(mode NB_DOMAIN tune_mlir)
  # nanobind's split mode leaves all that depends on Python's version to the package
  # nanobind-backend, so one wheel serves every version.
  if(SKBUILD_SABI_VERSION)
    set(mode BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION ${SKBUILD_SABI_VERSION})
  endif()
  nanobind_add_module(TunePython NB_SUPPRESS_WARNINGS ${mode}
    native/Compiler.cpp native/Runtime.cpp)
endblock()
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -w -O1)
endif()
target_link_libraries(TunePython PRIVATE tune_compiler)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tune_mlir)
set_target_properties(TunePython PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} EXPORT_COMPILE_COMMANDS ON)

if(SKBUILD)
  add_subdirectory(wheel)
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS tune_mlir/*.py tune_mlir/*.pyi tune_mlir/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
