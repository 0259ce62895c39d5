# Provides GoogleTest: the installed one or, for a cross build, one from source.

set(TUNE_GOOGLETEST_SOURCE "" CACHE PATH
  "GoogleTest's source, such as /usr/src/googletest; by default it is not built")

if(TUNE_GOOGLETEST_SOURCE)
  block()
    set(INSTALL_GTEST OFF)
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    # Its warnings are not ours to fix, and its speed does not matter.
    set(CMAKE_CXX_FLAGS_RELEASE "-O0 -w")
    set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
    add_subdirectory(${TUNE_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
  endblock()
else()
  find_package(GTest REQUIRED CONFIG)
endif()
