tune_add_library(TuneRuntimeTesting
  SOURCES GraphMaker.cpp Harness.cpp
  LINK TuneRuntime GTest::gtest)

tune_add_unit_test(RuntimeTest
  SHARDS 4
  SOURCES
    ModelFileTest.cpp NumericsTest.cpp RoutinesTest.cpp SessionTest.cpp
    VerifyTest.cpp
  LINK TuneRuntimeTesting)
target_include_directories(RuntimeTest PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_include_directories(RuntimeTest SYSTEM PRIVATE
  ${PROJECT_BINARY_DIR}/lib/Runtime/external)
target_compile_definitions(RuntimeTest PRIVATE XXH_INLINE_ALL)

# ThreadSanitizer brings an operator new that cannot be replaced.
if(NOT TUNE_SANITIZE MATCHES "thread")
  tune_add_unit_test(RuntimeAllocationTest
    SOURCES AllocationTest.cpp
    LINK TuneRuntimeTesting)
endif()

add_test(NAME KernelSymbols
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${TUNE_KERNEL_OBJECTS}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckKernelSymbols.cmake)
