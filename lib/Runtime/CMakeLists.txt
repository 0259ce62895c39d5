tune_add_library(TuneRuntime
  SOURCES
    Graph.cpp Isa.cpp OpAttributes.cpp Ops.cpp Tensor.cpp VerifyGraph.cpp
    VerifyLayer.cpp)
