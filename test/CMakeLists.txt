add_subdirectory(unit)

if(TUNE_BUILD_COMPILER)
  # The fuzzers have a build of their own. This keeps them compiling, and shows them to clang-tidy.
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
  add_library(FuzzSources OBJECT ${fuzz_sources})
  target_compile_options(FuzzSources PRIVATE -O0)
  set_target_properties(FuzzSources PROPERTIES UNITY_BUILD OFF)
  target_compile_definitions(FuzzSources PRIVATE XXH_INLINE_ALL)
  target_include_directories(FuzzSources PRIVATE ../lib ../lib/Runtime)
  target_include_directories(FuzzSources SYSTEM PRIVATE
    ${PROJECT_BINARY_DIR}/lib/Runtime/external ${PROJECT_BINARY_DIR}/lib/Target/TFLite/generated)
  target_link_libraries(FuzzSources PRIVATE TuneImport TuneTFLite onnx_proto)

  set(TUNE_TEST_PYTHON "" CACHE FILEPATH
    "Python with numpy, onnx, onnxruntime and pytest; by default .venv's, else python3")
  set(tune_test_python ${TUNE_TEST_PYTHON})
  if(NOT tune_test_python)
    set(tune_test_python ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    if(NOT EXISTS ${tune_test_python})
      set(tune_test_python python3)
    endif()
  endif()

  add_test(NAME pytest-scripts
    COMMAND ${tune_test_python} -B -m pytest -q -p no:cacheprovider benchmarks scripts
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

  # One test for each file, so that CTest can run them side by side.
  file(GLOB tool_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file IN LISTS tool_tests)
    cmake_path(GET file STEM name)
    add_test(NAME ${name}
      COMMAND ${tune_test_python} -B -m pytest -q -p no:cacheprovider ${file}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "ORT_DISABLE_TELEMETRY=1;TUNE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};TUNE_LLVM_BIN=${LLVM_TOOLS_BINARY_DIR}")
  endforeach()

  if(TUNE_BUILD_PYTHON)
    add_test(NAME pytest-package
      COMMAND ${tune_test_python} -B -m pytest -q -p no:cacheprovider python/package
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(pytest-package PROPERTIES ENVIRONMENT
      "ORT_DISABLE_TELEMETRY=1;TUNE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endif()

  find_program(TUNE_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit COMMAND ${TUNE_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
endif()
