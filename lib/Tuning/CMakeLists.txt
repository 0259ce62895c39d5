find_package(nlohmann_json REQUIRED CONFIG)

tune_add_library(TuneTuning
  SOURCES
    AttentionMask.cpp
    Calibration.cpp
    Candidates.cpp
    Dataflow.cpp
    Json.cpp
    Masks.cpp
    MpqConfig.cpp
    Origins.cpp
    OutputComparer.cpp
    OutputParts.cpp
    Padding.cpp
    Parameters.cpp
    Plan.cpp
    Policy.cpp
    PrecisionSet.cpp
    Profile.cpp
    Recipe.cpp
    RecipeFile.cpp
    SampleLabels.cpp
    SampleRunner.cpp
    SampleSet.cpp
    Selection.cpp
    Sharing.cpp
    Signature.cpp
    Source.cpp
    Storage.cpp
    Verification.cpp
  LINK TuneQuant TuneRuntime TuneSolver TuneSupport
  LINK_PRIVATE TuneData nlohmann_json::nlohmann_json)
# These run once for each layer, and optimising the JSON library is slow.
set_source_files_properties(Json.cpp MpqConfig.cpp Recipe.cpp RecipeFile.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
