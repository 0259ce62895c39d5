add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Dialect/Kernel
                 ${PROJECT_BINARY_DIR}/include/tune/Dialect/Kernel)

tune_add_library(TuneKernelDialect
  SOURCES KernelOps.cpp
  LINK TuneDialect
  DEPENDS TuneKernelIncGen)
