find_package(Threads REQUIRED)

# FlatBuffers and xxHash are used as headers alone, so a cross build takes the
# host's. Links to them keep the host's other headers out of that build.
find_program(TUNE_FLATC flatc REQUIRED)
find_path(TUNE_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h
          PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_path(TUNE_XXHASH_INCLUDE xxhash.h
          PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(external ${CMAKE_CURRENT_BINARY_DIR}/external)
file(MAKE_DIRECTORY ${external})
file(CREATE_LINK ${TUNE_FLATBUFFERS_INCLUDE}/flatbuffers ${external}/flatbuffers
     SYMBOLIC)
file(CREATE_LINK ${TUNE_XXHASH_INCLUDE}/xxhash.h ${external}/xxhash.h SYMBOLIC)

add_custom_command(
  OUTPUT ${external}/Tuned_generated.h
  COMMAND ${TUNE_FLATC} --cpp -o ${external}
          ${CMAKE_CURRENT_SOURCE_DIR}/Format/Tuned.fbs
  DEPENDS Format/Tuned.fbs
  VERBATIM)

add_subdirectory(Kernels)

tune_add_library(TuneRuntime
  SOURCES
    ArenaLayout.cpp BatchAxis.cpp Executor.cpp Graph.cpp Isa.cpp Memory.cpp
    OpAttributes.cpp Packing.cpp Peak.cpp Placement.cpp Plan.cpp Session.cpp
    ShortFloat.cpp Tensor.cpp ThreadPool.cpp Timing.cpp VerifyGraph.cpp
    VerifyLayer.cpp
    Format/Reader.cpp Format/SummingStream.cpp Format/Writer.cpp
    ${external}/Tuned_generated.h
    Ops/Axes.cpp Ops/Elementwise.cpp Ops/Movement.cpp Ops/Products.cpp
    Ops/Table.cpp
    Routines/Attention.cpp Routines/Banded.cpp Routines/BatchMatmul.cpp
    Routines/Compound.cpp Routines/Copy.cpp Routines/Depthwise.cpp
    Routines/Direct.cpp Routines/Dynamic.cpp Routines/Elementwise.cpp
    Routines/ImageStep.cpp Routines/Intake.cpp Routines/Joint.cpp
    Routines/Kernels.cpp Routines/Lookup.cpp Routines/PairExcess.cpp
    Routines/Pool.cpp Routines/Product.cpp Routines/Reduce.cpp
    Routines/Requantize.cpp Routines/RowOps.cpp Routines/Split.cpp
    Routines/Staging.cpp Routines/Strips.cpp Routines/Table.cpp
    Routines/Transpose.cpp Routines/View.cpp Routines/WeightedStep.cpp
    Routines/Winograd.cpp
    Routines/Reference/Axes.cpp Routines/Reference/Elementwise.cpp
    Routines/Reference/Movement.cpp Routines/Reference/Products.cpp
    Routines/Reference/Step.cpp
    ${TUNE_KERNEL_OBJECTS}
  LINK Threads::Threads)
target_include_directories(TuneRuntime PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(TuneRuntime SYSTEM PRIVATE ${external})
target_compile_definitions(TuneRuntime PRIVATE XXH_INLINE_ALL)
# So that a link drops what its program does not call.
target_compile_options(TuneRuntime PRIVATE -ffunction-sections -fdata-sections)
# These read shapes and attributes, once for each layer, and are mostly messages.
set_source_files_properties(
  BatchAxis.cpp Graph.cpp OpAttributes.cpp VerifyLayer.cpp
  Format/Reader.cpp Ops/Axes.cpp Ops/Elementwise.cpp
  Ops/Movement.cpp Ops/Products.cpp Ops/Table.cpp Plan.cpp Routines/Table.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
