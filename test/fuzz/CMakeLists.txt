# The parsers end before MLIR begins, so these need no build of the compiler.
# Their sources are compiled again here, to report coverage. The linker takes
# those objects, and only the rest from the ordinary libraries.

find_package(nlohmann_json REQUIRED CONFIG)
find_package(ZLIB REQUIRED)
# The importers use LLVM's strings and ranges.
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/llvm)

set(lib ${PROJECT_SOURCE_DIR}/lib)
set(CMAKE_UNITY_BUILD OFF)
add_compile_options(-O0)
# A unity object of those libraries defines the covered functions once more.
add_link_options(-Wl,--gc-sections,--allow-multiple-definition)
include_directories(${PROJECT_SOURCE_DIR}/include ${lib})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/lib/Runtime/external ${LLVM_INCLUDE_DIRS})
add_compile_definitions(XXH_INLINE_ALL)

# add_covered(name SOURCES pattern... [EXCEPT regex] [INCLUDE folder...] [LINK ...])
function(add_covered name)
  cmake_parse_arguments(ARG "" EXCEPT "SOURCES;INCLUDE;LINK" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${lib}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  if(ARG_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/(${ARG_EXCEPT})\\.cpp$")
  endif()
  add_library(${name} OBJECT ${sources})
  target_compile_options(${name} PRIVATE -fsanitize=fuzzer-no-link)
  list(TRANSFORM ARG_INCLUDE PREPEND ${lib}/)
  target_include_directories(${name} PUBLIC ${ARG_INCLUDE})
  target_link_libraries(${name} PUBLIC ${ARG_LINK} TuneRuntime TuneSupport)
endfunction()

add_covered(CoveredLoader
  SOURCES Runtime/Format/Reader.cpp  Runtime/Ops/*.cpp
          Runtime/Routines/Table.cpp Runtime/Verify*.cpp
  INCLUDE Runtime)
add_covered(CoveredImport
  SOURCES Target/Import/*.cpp Dialect/Tune/InferSizes.cpp Dialect/Tune/Layout.cpp
          Dialect/Tune/Size.cpp Quant/Source.cpp
  EXCEPT EmitModule|FoldingBudget|Options
  LINK LLVM)
add_covered(CoveredOnnx
  SOURCES Target/ONNX/*.cpp Target/ONNX/Ops/*.cpp
  EXCEPT Import
  LINK onnx_proto)
target_include_directories(CoveredOnnx PRIVATE ${lib}/Target/ONNX)
add_covered(CoveredTFLite
  SOURCES Target/TFLite/*.cpp Target/TFLite/Ops/*.cpp
  EXCEPT Export|Import|RangeWriter)
target_include_directories(CoveredTFLite PRIVATE ${lib}/Target/TFLite)
add_covered(CoveredNumpy
  SOURCES Data/ArrayReader.cpp Data/Elements.cpp Data/NpyHeader.cpp Data/Numpy*.cpp
          Data/RaggedSource.cpp Data/SampleLayout.cpp
  LINK TuneData ZLIB::ZLIB)
add_covered(CoveredJson
  SOURCES Tuning/Plan/ExportTarget.cpp
          Tuning/Plan/Json.cpp Tuning/Plan/MpqConfig.cpp Tuning/Plan/PortTypes.cpp
          Tuning/Plan/PrecisionSet.cpp Tuning/Plan/RecipeFile.cpp Tuning/Calibration/RangesFile.cpp
  LINK TuneSolver nlohmann_json::nlohmann_json)

# Optimising instrumented code is slow, so only the loops over weights get it.
set_source_files_properties(
  ${lib}/Dialect/Tune/Layout.cpp ${lib}/Quant/Source.cpp ${lib}/Target/Import/Value.cpp
  ${lib}/Target/Import/Quantized.cpp ${lib}/Target/TFLite/TensorReader.cpp
  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
foreach(library CoveredImport CoveredOnnx CoveredTFLite)
  target_precompile_headers(${library} PRIVATE
    <algorithm> <cmath> <functional> <numeric> <tune/Target/Import/GraphBuilder.h>)
endforeach()

add_custom_command(
  OUTPUT generated/Schema_generated.h
  COMMAND ${TUNE_FLATC} --cpp --scoped-enums -o generated ${lib}/Target/TFLite/Schema.fbs
  DEPENDS ${lib}/Target/TFLite/Schema.fbs
  VERBATIM)
target_sources(CoveredTFLite PRIVATE generated/Schema_generated.h)
target_include_directories(CoveredTFLite SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The fuzzers fold only small constants. DamageModels has the real limits.
add_library(SmallFolding OBJECT ${lib}/Target/Import/FoldingBudget.cpp)
target_compile_definitions(SmallFolding PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)

add_library(FuzzHarness STATIC Entry.cpp Harness.cpp LoadOnnx.cpp LoadTFLite.cpp)
target_link_libraries(FuzzHarness PRIVATE onnx_proto TuneRuntime TuneSupport)
target_include_directories(FuzzHarness SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_dependencies(FuzzHarness CoveredTFLite)

add_custom_target(fuzzers)

# add_fuzzer(Name library...) makes fuzz-name from NameFuzzer.cpp.
function(add_fuzzer name)
  string(TOLOWER fuzz-${name} target)
  add_executable(${target} ${name}Fuzzer.cpp)
  target_link_libraries(${target} PRIVATE FuzzHarness ${ARGN})
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${target})
endfunction()

add_fuzzer(Tuned CoveredLoader)
add_fuzzer(Onnx CoveredOnnx CoveredImport CoveredLoader SmallFolding)
add_fuzzer(TFLite CoveredTFLite CoveredImport CoveredLoader SmallFolding)
add_fuzzer(Numpy CoveredNumpy)
add_fuzzer(Json CoveredJson)

add_executable(damage-models DamageModels.cpp ${lib}/Target/Import/FoldingBudget.cpp)
target_link_libraries(damage-models PRIVATE FuzzHarness CoveredOnnx CoveredTFLite CoveredImport)
add_dependencies(fuzzers damage-models)
