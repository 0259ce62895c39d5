tune_add_library(TuneQuant
  SOURCES Parameters.cpp QuantizeLayer.cpp Source.cpp
  LINK TuneRuntime)
