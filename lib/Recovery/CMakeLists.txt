tune_add_library(TuneRecovery
  SOURCES
    Channels.cpp
    CorrectBias.cpp
    Equalize.cpp
    GroupNoise.cpp
    Groups.cpp
    Importance.cpp
    Layers.cpp
    MeanError.cpp
    Patches.cpp
    PruneSmoothing.cpp
    Rescaling.cpp
    RoundWeights.cpp
    Rounder.cpp
    Samples.cpp
    Scales.cpp
    Smooth.cpp
    Trial.cpp
    Walk.cpp
  LINK TuneTuning
  LINK_PRIVATE TuneData)
# It runs samples as the rest of tuning does.
target_include_directories(TuneRecovery PRIVATE ${PROJECT_SOURCE_DIR}/lib/Tuning)
