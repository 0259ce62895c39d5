add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms)
add_subdirectory(${PROJECT_SOURCE_DIR}/include/tune/Transforms/Ports
                 ${PROJECT_BINARY_DIR}/include/tune/Transforms/Ports)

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
    MetricNotes.cpp
    Pin.cpp
    Ports/ConvertPorts.cpp
    Ports/PortNotes.cpp
    Ports/SelectPorts.cpp
    Profile.cpp
    Quantize.cpp
    Ranges.cpp
    SearchNotes.cpp
    SearchResult.cpp
    SelectGranularity.cpp
    SelectMpq.cpp
    SelectWeightBits.cpp
    SetBudget.cpp
    Verify.cpp
  LINK TuneData TuneDialect TuneQuant TuneRecovery TuneTuning
  DEPENDS TunePassesIncGen TunePortsIncGen)
