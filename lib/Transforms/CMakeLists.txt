add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms)

tune_add_library(TuneTransforms
  SOURCES
    AssignRoutines.cpp
    AttachQParams.cpp
    Calibrate.cpp
    EntryPoint.cpp
    EntryPointAnnotations.cpp
    FiguresAttr.cpp
    Profile.cpp
    Quantize.cpp
    SelectMpq.cpp
    Verify.cpp
  LINK TuneDialect TuneQuant TuneTuning
  DEPENDS TunePassesIncGen)
