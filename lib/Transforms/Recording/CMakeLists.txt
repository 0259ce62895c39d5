add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms/Recording
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms/Recording)

tune_add_library(TuneRecording
  SOURCES RecordRanges.cpp
  LINK TuneFusion TuneTransforms
  DEPENDS TuneRecordingIncGen)
