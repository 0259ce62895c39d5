# Read by find_package(Tune). A component is the name of a target, such as `compiler`.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/TuneTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TuneAddModel.cmake")

foreach(_tune_component IN LISTS Tune_FIND_COMPONENTS)
  if(TARGET Tune::${_tune_component})
    set(Tune_${_tune_component}_FOUND TRUE)
  elseif(Tune_FIND_REQUIRED_${_tune_component})
    set(Tune_FOUND FALSE)
    set(Tune_NOT_FOUND_MESSAGE "This installation has no Tune::${_tune_component}")
  endif()
endforeach()
