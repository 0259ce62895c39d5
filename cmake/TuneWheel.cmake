# Runs before project() when pip builds the Python package. It chooses the tools that the scripts
# use, and names all that is missing at once, since pip cannot install any of it.

set(missing "")

# tune_need(package find_command arguments...)
macro(tune_need package command)
  unset(found)
  cmake_language(CALL ${command} found ${ARGN} NO_CACHE)
  if(NOT found)
    list(APPEND missing ${package})
  endif()
endmacro()

# tune_need_header(package header [subfolders...])
macro(tune_need_header package header)
  tune_need(${package} find_path ${header} PATHS /usr/include /usr/local/include
    PATH_SUFFIXES ${ARGN} .)
endmacro()

# $CXX says nothing here: scikit-build-core sets it to what Python was built with.
if(NOT CMAKE_CXX_COMPILER)
  tune_need(clang-22 find_program clang++-22)
  set(CMAKE_C_COMPILER clang-22)
  set(CMAKE_CXX_COMPILER clang++-22)
endif()
tune_need(lld-22 find_program NAMES ld.lld-22 ld.lld)
tune_need(flatbuffers-compiler find_program flatc)
if(NOT MLIR_DIR)
  tune_need(libmlir-22-dev find_file MLIRConfig.cmake PATHS /usr/lib/llvm-22/lib/cmake/mlir
    PATH_SUFFIXES lib/cmake/mlir)
  tune_need(llvm-22-dev find_file LLVMConfig.cmake PATHS /usr/lib/llvm-22/lib/cmake/llvm
    PATH_SUFFIXES lib/cmake/llvm)
  tune_need(mlir-22-tools find_program mlir-tblgen PATHS /usr/lib/llvm-22/bin)
endif()
tune_need_header(libaec-dev szlib.h)
tune_need_header(libcli11-dev CLI/App.hpp)
tune_need_header(libexif-dev libexif/exif-data.h)
tune_need_header(libflatbuffers-dev flatbuffers/flatbuffers.h)
tune_need_header(libhdf5-dev hdf5.h hdf5/serial)
tune_need_header(libjpeg-dev jpeglib.h)
if(NOT TUNE_ONNX_PROTO AND NOT DEFINED ENV{TUNE_ONNX_PROTO})
  tune_need_header(libonnx-dev onnx/onnx_pb.h)
endif()
tune_need_header(libpng-dev png.h)
tune_need_header(libprotobuf-dev google/protobuf/message.h)
tune_need_header(libutf8proc-dev utf8proc.h)
tune_need_header(libxxhash-dev xxhash.h)
tune_need_header(libzip-dev zip.h)
tune_need_header(libzstd-dev zstd.h)
tune_need_header(nlohmann-json3-dev nlohmann/json.hpp)
tune_need_header(zlib1g-dev zlib.h)
if(Python_INCLUDE_DIR AND NOT EXISTS ${Python_INCLUDE_DIR}/Python.h)
  list(APPEND missing python3-dev)
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR
    "Building tune-mlir from source needs tools and libraries that are missing here. "
    "Install a wheel, which scripts/build-wheel.sh makes on any Linux, or on Debian 12 run:\n"
    "  apt-get install ${missing}\n")
endif()

find_program(TUNE_CCACHE ccache)
if(TUNE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER AND NOT DEFINED ENV{CMAKE_CXX_COMPILER_LAUNCHER})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TUNE_CCACHE})
endif()
# MLIR's archives refer to each other in circles, which lld does not mind.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
