set(plain Axes.cpp Elementwise.cpp Layer.cpp Movement.cpp OutputStage.cpp Products.cpp)
tune_add_library(TuneLinalg
  SOURCES Emitter.cpp LowerToLinalg.cpp ${plain}
  LINK TuneDialect
  DEPENDS TuneConversionIncGen)
# Requantization takes its constants from the runtime's own functions.
target_include_directories(TuneLinalg PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
set_source_files_properties(${plain} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
