add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms/Fusion
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms/Fusion)

tune_add_library(TuneFusion
  SOURCES Fuse.cpp FuseLayers.cpp MergeSourceClamps.cpp RecognizeActivations.cpp
  LINK TuneDialect TuneQuant
  DEPENDS TuneFusionIncGen
)
