add_subdirectory(Runtime)

if(TUNE_BUILD_COMPILER)
endif()
