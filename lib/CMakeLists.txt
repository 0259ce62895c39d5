add_subdirectory(Data)
add_subdirectory(Runtime)
add_subdirectory(Solver)
add_subdirectory(Support)

if(TUNE_BUILD_COMPILER)
  add_subdirectory(Dialect/Tune)
  add_subdirectory(Registration)
endif()
