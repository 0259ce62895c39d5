if(TUNE_BUILD_COMPILER)
  add_subdirectory(tune-opt)
endif()
