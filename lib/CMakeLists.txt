add_subdirectory(Runtime)

if(TUNE_BUILD_COMPILER)
  add_subdirectory(Dialect/Tune)
  add_subdirectory(Registration)
endif()
