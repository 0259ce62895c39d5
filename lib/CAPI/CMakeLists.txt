# tune_add_shared_library(name MAP file SOURCES ... LINK ...)
# The map is a linker version script, which says what the library exports.
function(tune_add_shared_library name)
  cmake_parse_arguments(ARG "" "MAP" "SOURCES;LINK" ${ARGN})
  add_library(${name} SHARED ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  cmake_path(ABSOLUTE_PATH ARG_MAP OUTPUT_VARIABLE map)
  # dlclose must unload no code that a thread or a static object still needs.
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${map} LINKER:--gc-sections LINKER:--as-needed
    LINKER:-z,nodelete)
  # Many kernels and templates come out the same. Only lld can merge them.
  if(CMAKE_SHARED_LINKER_FLAGS MATCHES lld)
    target_link_options(${name} PRIVATE LINKER:--icf=all)
  endif()
  # A sanitizer's functions are the program's to bring.
  if(NOT TUNE_SANITIZE)
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${map})
endfunction()


add_library(TuneRuntimeAPI OBJECT
  Runtime/LoadedSubgraph.cpp Runtime/Program.cpp Runtime/Recorder.cpp
  Runtime/Session.cpp Runtime/Stream.cpp Runtime/Subgraph.cpp)
# These mostly check arguments and make messages.
target_compile_options(TuneRuntimeAPI PRIVATE
  $<$<CONFIG:Release>:$<IF:$<CXX_COMPILER_ID:Clang>,-Oz,-Os>>)
target_include_directories(TuneRuntimeAPI PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(TuneRuntimeAPI PRIVATE TUNE_VERSION="${PROJECT_VERSION}")

tune_add_shared_library(tune_runtime
  MAP Exports.map
  SOURCES $<TARGET_OBJECTS:TuneRuntimeAPI>
  LINK TuneRuntime TuneSupport)

# One archive that needs no other of ours.
add_library(tune_runtime_static STATIC
  $<TARGET_OBJECTS:TuneRuntimeAPI> $<TARGET_OBJECTS:TuneRuntime>
  $<TARGET_OBJECTS:TuneSupport>
  $<TARGET_OBJECTS:TuneRuntimeCold> $<TARGET_OBJECTS:TuneSupportCold> ${TUNE_KERNEL_OBJECTS})
target_include_directories(tune_runtime_static PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Named outright, since a project in C does not link these by itself.
target_link_libraries(tune_runtime_static INTERFACE Threads::Threads stdc++ m)
set_target_properties(tune_runtime_static PROPERTIES OUTPUT_NAME tune_runtime)

foreach(name tune_tidl tidl_api)
  tune_add_shared_library(${name}
    MAP Tidl/Exports.map SOURCES Tidl/Tidl.c LINK tune_runtime)
endforeach()
# In a folder of its own, it stands in for TI's library only where that is asked.
set_target_properties(tidl_api PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tune/tidl)

set_target_properties(tune_runtime tune_tidl PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

if(TUNE_BUILD_COMPILER)
  add_library(TuneCompilerAPI OBJECT
    Compiler/Callbacks.cpp Compiler/Environment.cpp Compiler/Model.cpp
    Compiler/Passes.cpp Compiler/Steps.cpp)
  target_link_libraries(TuneCompilerAPI PUBLIC TuneDriver TuneRegistration)
  target_compile_definitions(TuneCompilerAPI PRIVATE TUNE_VERSION="${PROJECT_VERSION}")
  set(map Exports.map)
  if(TUNE_TYPE_ID_MAP)
    set(map ${TUNE_TYPE_ID_MAP})
  endif()
  tune_add_shared_library(tune_compiler MAP ${map} LINK TuneCompilerAPI)
  # Errors are read and freed by the runtime's functions.
  target_link_libraries(tune_compiler PUBLIC tune_runtime)
  set_target_properties(tune_compiler PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
