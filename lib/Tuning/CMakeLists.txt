find_package(nlohmann_json REQUIRED CONFIG)

tune_add_library(TuneTuning
  SOURCES
    AttentionMask.cpp
    Candidates.cpp
    Dataflow.cpp
    Decisions.cpp
    Evaluation.cpp
    Fills.cpp
    Json.cpp
    LayerComparison.cpp
    Masks.cpp
    MpqConfig.cpp
    Origins.cpp
    OutputComparer.cpp
    OutputParts.cpp
    Padding.cpp
    Parameters.cpp
    Plan.cpp
    Policy.cpp
    PortTypes.cpp
    PrecisionSet.cpp
    Profile.cpp
    ProfileCache.cpp
    Ranges/Auto.cpp
    Ranges/Calibration.cpp
    Ranges/Estimates.cpp
    Ranges/Gather.cpp
    Ranges/GivenRanges.cpp
    Ranges/Probe.cpp
    Ranges/RangesFile.cpp
    Ranges/Recording.cpp
    Ranges/StatisticsFile.cpp
    Ranges/TensorNames.cpp
    Ranges/Trials.cpp
    Recipe.cpp
    RecipeFile.cpp
    SameModel.cpp
    SampleLabels.cpp
    SampleRunner.cpp
    SampleSet.cpp
    Search/Bisection.cpp
    Search/Budget.cpp
    Search/BudgetSearch.cpp
    Search/Curve.cpp
    Search/Fastest.cpp
    Search/HeldOut.cpp
    Search/Metric.cpp
    Search/MpqWriter.cpp
    Search/Outrun.cpp
    Search/Pieces.cpp
    Search/Pinning.cpp
    Search/Probes.cpp
    Search/Race.cpp
    Search/RangeSupport.cpp
    Search/RangeSurvey.cpp
    Search/RareEvents.cpp
    Search/Sensitivity.cpp
    Search/TradeOff.cpp
    Search/Trials.cpp
    Selection.cpp
    Sharing.cpp
    Signature.cpp
    Source.cpp
    Storage.cpp
    Verification.cpp
  LINK TuneQuant TuneRuntime TuneSolver TuneSupport
  LINK_PRIVATE TuneData nlohmann_json::nlohmann_json)
# These run once for each layer, and optimising the JSON library is slow.
set_source_files_properties(Json.cpp MpqConfig.cpp Recipe.cpp RecipeFile.cpp
  Ranges/GivenRanges.cpp Ranges/RangesFile.cpp Ranges/Recording.cpp
  Search/MpqWriter.cpp
  PROPERTIES COMPILE_OPTIONS -O0)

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
target_sources(TuneTuning PRIVATE ${kernel_version})
set_source_files_properties(ProfileCache.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
