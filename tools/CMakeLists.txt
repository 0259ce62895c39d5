add_subdirectory(tune-run)

if(TUNE_BUILD_COMPILER)
  add_subdirectory(tune)
  add_subdirectory(tune-opt)
  add_subdirectory(tune-plugin)
  add_subdirectory(tune-translate)
endif()
