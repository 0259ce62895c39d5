tune_add_library(TuneOnnxExport
  SOURCES
    Axes.cpp
    Elementwise.cpp
    Export.cpp
    Exporter.cpp
    Movement.cpp
    OnnxGraph.cpp
    Products.cpp
    Writer.cpp
  LINK TuneDialect
  LINK_PRIVATE TuneQuant TuneSupport TuneTransforms onnx_proto
)
