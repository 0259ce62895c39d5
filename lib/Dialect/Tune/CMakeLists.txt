add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Dialect/Tune
                 ${PROJECT_BINARY_DIR}/include/tune/Dialect/Tune)

tune_add_library(TuneDialect
  SOURCES Annotations.cpp Layer.cpp RuntimeBridge.cpp TuneOps.cpp
  LINK TuneMLIR TuneRuntime TuneSupport
  DEPENDS TuneDialectIncGen
)
