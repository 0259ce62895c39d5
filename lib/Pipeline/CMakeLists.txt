tune_add_library(TunePipeline
  SOURCES Pipeline.cpp Selection.cpp
  LINK TuneConversion TuneFusion TuneReport TuneTargetTuned TuneTransforms)
