tune_add_library(TunePipeline
  SOURCES Pipeline.cpp
  LINK TuneConversion TuneFusion TuneReport TuneTargetTuned TuneTransforms)
