# Fails if an instruction set's kernels define a symbol outside its namespace:
# the linker could then use that copy on a CPU that cannot run it.

foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --defined-only --extern-only ${object}
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "_Z[^\n]+" symbols "${symbols}")
  if(NOT symbols)
    message(FATAL_ERROR "${object} defines nothing")
  endif()
  string(REGEX MATCH "TuneKernels([A-Za-z0-9]+)" folder ${object})
  string(TOLOWER ${CMAKE_MATCH_1} namespace)
  list(FILTER symbols EXCLUDE REGEX "4tune2rt[0-9]+${namespace}")
  if(symbols)
    message(FATAL_ERROR "${object} defines ${symbols}")
  endif()
endforeach()
