tune_add_library(TuneRuntimeTesting
  SOURCES GraphMaker.cpp Harness.cpp
  LINK TuneRuntime GTest::gtest)
target_include_directories(TuneRuntimeTesting PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)

tune_add_unit_test(RuntimeTest
  SHARDS 4
  SOURCES
    BandsTest.cpp ModelFileTest.cpp NumericsTest.cpp PlacementTest.cpp RandomTest.cpp
    RoutineSweep.cpp ElementwiseRoutinesTest.cpp FusedRoutinesTest.cpp
    MovementRoutinesTest.cpp ProductRoutinesTest.cpp
    SessionTest.cpp ThreadsTest.cpp VerifyTest.cpp
  LINK TuneRuntimeTesting)
target_include_directories(RuntimeTest PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_include_directories(RuntimeTest SYSTEM PRIVATE
  ${PROJECT_BINARY_DIR}/lib/Runtime/external)
target_compile_definitions(RuntimeTest PRIVATE XXH_INLINE_ALL)

# scripts/test.sh compares what this prints on each architecture.
add_executable(DigestOutputs DigestOutputs.cpp)
target_link_libraries(DigestOutputs PRIVATE TuneRuntimeTesting)
target_include_directories(DigestOutputs SYSTEM PRIVATE
  ${PROJECT_BINARY_DIR}/lib/Runtime/external)
target_compile_definitions(DigestOutputs PRIVATE XXH_INLINE_ALL)
target_compile_options(DigestOutputs PRIVATE -O0)
set_target_properties(DigestOutputs PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)

# ThreadSanitizer brings an operator new that cannot be replaced.
if(NOT TUNE_SANITIZE MATCHES "thread")
  tune_add_unit_test(RuntimeAllocationTest
    SOURCES AllocationTest.cpp
    LINK TuneRuntimeTesting)
endif()

add_test(NAME KernelSymbols
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${TUNE_KERNEL_OBJECTS}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckKernelSymbols.cmake)
