tune_add_library(TuneQuant
  SOURCES Parameters.cpp QuantizeLayer.cpp RestoreLayer.cpp Source.cpp
  LINK TuneRuntime)
