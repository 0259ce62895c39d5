tune_add_library(TunePipeline
  SOURCES Pipeline.cpp PipelineText.cpp RecoveryStages.cpp Selection.cpp
  LINK TuneConversion TuneFusion TuneRecoveryPasses TuneReport TuneTargetTuned
       TuneTransforms)
