tune_add_library(TuneOffload
  SOURCES Offload.cpp Partition.cpp RuntimeCall.cpp
  LINK TunePipeline TuneSolver TuneTosa
  DEPENDS TuneConversionIncGen)
