add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms)

tune_add_library(TuneTransforms
  SOURCES
    AssignRoutines.cpp
    AttachQParams.cpp
    AttachReadOptions.cpp
    Calibrate.cpp
    EntryPoint.cpp
    EntryPointAnnotations.cpp
    FiguresAttr.cpp
    Finisher.cpp
    Pin.cpp
    Profile.cpp
    Quantize.cpp
    Ranges.cpp
    SearchNotes.cpp
    SearchResult.cpp
    SelectGranularity.cpp
    SelectMpq.cpp
    SetBudget.cpp
    Verify.cpp
  LINK TuneData TuneDialect TuneQuant TuneRecovery TuneTuning
  DEPENDS TunePassesIncGen)
