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

set(messages ${CMAKE_CURRENT_BINARY_DIR}/generated/Messages_generated.h)
add_custom_command(
  OUTPUT ${messages}
  COMMAND ${TUNE_FLATC} --cpp --gen-object-api -o generated ${CMAKE_CURRENT_SOURCE_DIR}/Messages.fbs
  DEPENDS Messages.fbs
  VERBATIM)

tune_add_library(TuneDevice FOLDER . SOURCES ${kernel_version} ${messages} LINK TuneRuntime)
target_include_directories(TuneDevice PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(TuneDevice SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/generated ${PROJECT_BINARY_DIR}/lib/Runtime/external)
target_compile_definitions(TuneDevice PRIVATE TUNE_VERSION="${PROJECT_VERSION}")
# The time goes to the runtime.
target_compile_options(TuneDevice PRIVATE $<$<CONFIG:Release>:-Os>)
