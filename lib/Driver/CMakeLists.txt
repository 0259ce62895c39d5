# The commands of `tune`, which the compiler's C API shares.

find_package(CLI11 REQUIRED CONFIG)

tune_add_library(TuneDriver
  SOURCES
    BudgetOptions.cpp
    BudgetSummary.cpp
    CacheOptions.cpp
    Calibrate.cpp
    CircleOutput.cpp
    Command.cpp
    Compile.cpp
    Console.cpp
    Eval.cpp
    EvalOutput.cpp
    Figures.cpp
    Inspect.cpp
    ModelFile.cpp
    Options.cpp
    PortOptions.cpp
    RangeOptions.cpp
    Recovery.cpp
    Summary.cpp
  LINK TuneData TuneOnnx TuneOnnxExport TunePipeline TuneRegistration
  LINK_PRIVATE CLI11::CLI11)
target_include_directories(TuneDriver
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
