tune_add_library(TuneTargetTuned
  SOURCES Serialize.cpp
  LINK TuneKernelDialect TuneTransforms)
