add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms/Fusion
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms/Fusion)

tune_add_library(TuneFusion
  SOURCES
    Algebra.cpp
    Fuse.cpp
    FuseLayers.cpp
    MergeSourceClamps.cpp
    RecognizeAttention.cpp
    RecognizeNorms.cpp
    RecognizePiecewise.cpp
    RecognizeSmooth.cpp
    RecognizeSoftmax.cpp
    Replacement.cpp
    Scores.cpp
    SplitProjections.cpp
    View.cpp
  LINK TuneDialect TuneQuant
  DEPENDS TuneFusionIncGen
)
