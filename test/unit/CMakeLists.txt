add_subdirectory(Data)
add_subdirectory(Solver)
add_subdirectory(Support)

if(TUNE_BUILD_COMPILER)
  add_subdirectory(Quant)
  add_subdirectory(Tuning)
endif()
add_subdirectory(Runtime)
