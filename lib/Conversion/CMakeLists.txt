tune_add_library(TuneConversion
  SOURCES LowerToKernels.cpp
  LINK TuneKernelDialect TuneTransforms)
