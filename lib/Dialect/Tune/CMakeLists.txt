add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Dialect/Tune
                 ${PROJECT_BINARY_DIR}/include/tune/Dialect/Tune)

tune_add_library(TuneDialect
  SOURCES
    Annotations.cpp
    Canonicalize/Elementwise.cpp
    Canonicalize/Pads.cpp
    Canonicalize/Patterns.cpp
    Canonicalize/Simplify.cpp
    Canonicalize/Transposes.cpp
    Layer.cpp
    Layout.cpp
    Rewriting.cpp
    RuntimeBridge.cpp
    Source.cpp
    TuneOps.cpp
  LINK TuneMLIR TuneRuntime TuneSupport
  DEPENDS TuneDialectIncGen
)
