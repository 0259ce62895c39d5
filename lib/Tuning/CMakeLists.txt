find_package(nlohmann_json REQUIRED CONFIG)

tune_add_library(TuneAnalysis FOLDER Analysis LINK TuneData TuneSolver)
tune_add_library(TunePlan FOLDER Plan LINK TuneAnalysis TuneQuant nlohmann_json::nlohmann_json)
tune_add_library(TuneEvaluation FOLDER Evaluation LINK TunePlan)
tune_add_library(TuneCalibration FOLDER Calibration LINK TuneEvaluation)
target_compile_definitions(TuneCalibration PRIVATE TUNE_VERSION="${PROJECT_VERSION}")
tune_add_library(TuneProfiling FOLDER Profiling LINK TunePlan)
tune_add_library(TuneSearch FOLDER Search LINK TuneCalibration TuneProfiling)

# Cached timings hold only for the runtime that they were measured on.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/include/tune/Runtime/* ${PROJECT_SOURCE_DIR}/lib/Runtime/*)
list(APPEND runtime_sources ${PROJECT_SOURCE_DIR}/cmake/TuneFlags.cmake)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(SHA256 build "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CXX_FLAGS} \
${CMAKE_CXX_FLAGS_${build_type}} ${TUNE_SANITIZE}")
set(kernel_version ${CMAKE_CURRENT_BINARY_DIR}/KernelVersion.h)
add_custom_command(
  OUTPUT ${kernel_version}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${kernel_version} -DBUILD=${build}
          "-DSOURCES=${runtime_sources}" -P ${PROJECT_SOURCE_DIR}/cmake/KernelVersion.cmake
  DEPENDS ${runtime_sources} ${PROJECT_SOURCE_DIR}/cmake/KernelVersion.cmake
  VERBATIM)
target_sources(TuneProfiling PRIVATE ${kernel_version})
target_include_directories(TuneProfiling PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
