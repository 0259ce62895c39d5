tune_add_unit_test(RuntimeApiTest
  SOURCES LoopApiTest.cpp RuntimeApiTest.cpp StreamApiTest.cpp
  LINK tune_runtime TuneRuntimeTesting TuneSupport ${CMAKE_DL_LIBS})
add_dependencies(RuntimeApiTest tidl_api)
target_compile_definitions(RuntimeApiTest PRIVATE TUNE_SHIM="$<TARGET_FILE:tidl_api>")
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(RuntimeApiTest PRIVATE TUNE_NO_THREADS_AFTER_FORK)
endif()
