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

include_directories(.)
include_directories(SYSTEM ${external})
add_compile_definitions(XXH_INLINE_ALL)
add_custom_target(TuneFormat DEPENDS ${external}/Tuned_generated.h)
tune_add_library(TuneRuntime FOLDER . EXCEPT Kernels
  SOURCES ${TUNE_KERNEL_OBJECTS}
  COLD ArenaLayout.cpp BatchAxis.cpp ControlFlow.cpp Decoder.cpp DecoderParts.cpp
       Formula.cpp Graph.cpp Isa.cpp Memory.cpp OpenSizes.cpp Packer.cpp
       Placement.cpp Plan.cpp SeparableBatch.cpp Session.cpp StageRunner.cpp Stages.cpp State.cpp
       Bands/
       Sampler.cpp Stream.cpp Tiles.cpp Timing.cpp VerifyGraph.cpp
       VerifyLayer.cpp Format/Reader.cpp Ops/ Routines/Banded.cpp Routines/Intake.cpp
       Routines/Joint.cpp Routines/Table.cpp Routines/WeightedStep.cpp
       Routines/Reference/
  LINK Threads::Threads TuneSupport
  DEPENDS TuneFormat)
# The loops that gain from unrolling are in the kernels.
target_compile_options(TuneRuntime PRIVATE $<$<CONFIG:Release>:-O2> -fno-unroll-loops)
