# tune_add_model(name MODEL file [CALIBRATION data] [VALIDATION data] [RECIPE file]
#                [OUTPUT file] [OPTIONS argument...] [EMBED])
#
# Runs `tune compile` at build time. docs/embedding.md describes it.

cmake_policy(VERSION 3.21...3.25)

function(tune_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG
    "EMBED" "MODEL;CALIBRATION;VALIDATION;RECIPE;OUTPUT" "OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tune_add_model: unexpected arguments: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  # An unset variable leaves a keyword with no value, or with an empty one.
  foreach(key MODEL CALIBRATION VALIDATION RECIPE OUTPUT)
    if(NOT DEFINED ARG_${key} AND (key IN_LIST ARGN OR key STREQUAL "MODEL"))
      message(FATAL_ERROR "tune_add_model: ${key} needs a path")
    endif()
  endforeach()
  if(TUNE_EXECUTABLE)
    set(tune "${TUNE_EXECUTABLE}")
  elseif(TARGET Tune::tune)
    set(tune "$<TARGET_FILE:Tune::tune>")
  else()
    message(FATAL_ERROR "tune_add_model: this installation has only the runtime; "
                        "set TUNE_EXECUTABLE to the path of `tune`")
  endif()

  if(NOT DEFINED ARG_OUTPUT)
    set(ARG_OUTPUT "${name}.tuned")
  endif()
  cmake_path(ABSOLUTE_PATH ARG_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  cmake_path(GET ARG_OUTPUT PARENT_PATH output_folder)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.model")

  cmake_path(ABSOLUTE_PATH ARG_MODEL NORMALIZE)
  set(inputs "${ARG_MODEL}")
  set(arguments)
  foreach(key CALIBRATION VALIDATION RECIPE)
    if(NOT DEFINED ARG_${key})
      continue()
    endif()
    if(NOT ARG_${key} STREQUAL "random")
      cmake_path(ABSOLUTE_PATH ARG_${key} NORMALIZE)
      list(APPEND inputs "${ARG_${key}}")
    endif()
    string(TOLOWER "--${key}" option)
    list(APPEND arguments "${option}" "${ARG_${key}}")
  endforeach()

  # CMake's Makefiles keep here what every earlier depfile named, so that a file
  # which has been deleted would have the model tuned on each build.
  set(remembered "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.dir/compiler_depend.internal")

  # DEPENDS orders the build. The depfile adds what only the compiler can know:
  # external weights, and the files in a folder or a list.
  add_custom_command(
    OUTPUT "${ARG_OUTPUT}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${output_folder}" "${folder}"
    COMMAND "${tune}" compile "${ARG_MODEL}" -o "${ARG_OUTPUT}"
            --depfile "${folder}/inputs.d" ${arguments} ${ARG_OPTIONS}
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${remembered}"
    DEPENDS "${tune}" ${inputs}
    DEPFILE "${folder}/inputs.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Tuning ${name}"
    # Under Ninja, this keeps two models from being timed at once.
    USES_TERMINAL VERBATIM)

  if(ARG_EMBED)
    _tune_embed_model("${name}" "${ARG_OUTPUT}" "${folder}")
  else()
    add_custom_target("${name}" ALL DEPENDS "${ARG_OUTPUT}")
  endif()
  set_target_properties("${name}" PROPERTIES TUNE_MODEL_FILE "${ARG_OUTPUT}")
endfunction()

function(_tune_embed_model name file folder)
  string(MAKE_C_IDENTIFIER "${name}" symbol)
  # The path is a string of the assembler's, inside a string of C's.
  set(quoted "${file}")
  foreach(level assembler c)
    string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" quoted "${quoted}")
  endforeach()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if("C" IN_LIST languages AND CMAKE_C_COMPILER_LOADED)
    set(source "${folder}/data.c")
  else()
    set(source "${folder}/data.cpp")
  endif()
  set(templates "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  configure_file("${templates}/EmbeddedModel.c.in" "${source}" @ONLY)
  configure_file("${templates}/EmbeddedModel.h.in" "${folder}/include/${name}.h" @ONLY)

  add_library("${name}" STATIC "${source}" "${file}")
  target_include_directories("${name}" PUBLIC "$<BUILD_INTERFACE:${folder}/include>")
  # Link-time optimisation would read the file at another time than this expects.
  set_source_files_properties("${source}" PROPERTIES
    OBJECT_DEPENDS "${file}" COMPILE_OPTIONS -fno-lto)
endfunction()
