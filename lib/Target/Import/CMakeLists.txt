tune_add_library(TuneImport
  SOURCES
    Composer.cpp
    Convolution.cpp
    Elementwise.cpp
    Dims.cpp
    EmitModule.cpp
    Evaluate.cpp
    FirstAxes.cpp
    FoldingBudget.cpp
    GraphBuilder.cpp
    Indexing.cpp
    InputShapes.cpp
    Movement.cpp
    Products.cpp
    Quantized.cpp
    Recurrent.cpp
    Reductions.cpp
    Resize.cpp
    SourceNotes.cpp
    SourcePorts.cpp
    Value.cpp
    Window.cpp
  LINK TuneDialect TuneQuant TuneSupport
)
# For the importers, which link this library privately.
target_include_directories(TuneImport
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
