tune_add_library(TuneImport
  SOURCES
    EmitModule.cpp
    GraphBuilder.cpp
    InputShapes.cpp
    Value.cpp
  LINK TuneDialect TuneSupport
)
# For the importers, which link this library privately.
target_include_directories(TuneImport
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
