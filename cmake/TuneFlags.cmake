# Language level, warnings and output folders for every target.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Most of a file's time goes to headers and templates that its neighbours have too.
option(CMAKE_UNITY_BUILD "Compile the sources of each target as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Requantization is a fixed sequence of roundings; a contracted multiply-add
# would give other bits on CPUs that have one.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers -Wno-sign-compare)
# A new op or kind must not compile until every switch has a case for it.
add_compile_options(-Werror=switch)
# So that a link drops what its program does not call.
add_compile_options(-ffunction-sections -fdata-sections)
# GCC 12 sees overlapping copies in a plain `"text" + std::string`.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()
if(TUNE_WERROR)
  add_compile_options(-Werror)
endif()
if(TUNE_SANITIZE)
  add_compile_options(-fsanitize=${TUNE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TUNE_SANITIZE})
endif()
