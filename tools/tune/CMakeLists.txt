find_package(CLI11 REQUIRED CONFIG)

tune_add_tool(tune
  SOURCES
    BudgetOptions.cpp
    BudgetSummary.cpp
    CacheOptions.cpp
    Calibrate.cpp
    CircleOutput.cpp
    Command.cpp
    Compile.cpp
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
    tune.cpp
  LINK TuneData TuneOnnx TuneOnnxExport TunePipeline TuneRegistration CLI11::CLI11)
