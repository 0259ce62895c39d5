# Finds MLIR 22 and defines TuneMLIR, which every compiler library links.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "tune needs MLIR 22, found ${LLVM_PACKAGE_VERSION}")
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

add_library(TuneMLIR INTERFACE)
target_include_directories(TuneMLIR SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
if(SKBUILD)
  # The wheel needs no LLVM installed. Debian's targets for these archives would
  # link the shared one, and the linker takes only what is used.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  target_link_libraries(TuneMLIR INTERFACE ${archives} z zstd)
else()
  target_link_libraries(TuneMLIR INTERFACE MLIR LLVM)
  # MLIR tells traits apart by their names, which GCC and Clang spell differently. So with an MLIR
  # that GCC built, such as conda-forge's, a shared library must not hide its copies of the IDs.
  file(STRINGS ${LLVM_LIBRARY_DIR}/libMLIRIR.a built_by_gcc
    REGEX "with DesiredTypeName = " LIMIT_COUNT 1)
  if(built_by_gcc)
    set(TUNE_TYPE_ID_MAP ${CMAKE_CURRENT_LIST_DIR}/SharedTypeIDs.map)
  endif()
endif()
# Code that handles IR is never hot, and optimising it doubles its build time.
target_compile_options(TuneMLIR INTERFACE $<$<CONFIG:Release>:-O1>)
