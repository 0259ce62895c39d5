add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms/Recovery
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms/Recovery)

tune_add_library(TuneRecoveryPasses
  SOURCES ApplyModel.cpp Passes.cpp Step.cpp
  LINK TuneRecovery TuneTransforms
  DEPENDS TuneRecoveryIncGen)
