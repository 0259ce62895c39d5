# The libraries, from the bottom up. Each is one folder, and its LINK names all that it may include.

find_package(Threads REQUIRED)
tune_add_library(TuneSupport FOLDER Support COLD File.cpp Parallel.cpp
  LINK_PRIVATE Threads::Threads)
add_subdirectory(Runtime)
target_include_directories(TuneSupport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/Runtime/external)
if(TUNE_BUILD_TOOLS)
  tune_add_library(TuneSolver FOLDER Solver LINK TuneSupport)
  add_subdirectory(Data)
endif()

if(TUNE_BUILD_COMPILER)
  tune_add_library(TuneQuant FOLDER Quant LINK TuneRuntime)
  add_subdirectory(Tuning)
  tune_add_library(TuneRecovery FOLDER Recovery LINK TuneSearch)

  add_subdirectory(../include/tune ${PROJECT_BINARY_DIR}/include/tune)
  tune_add_library(TuneDialect FOLDER Dialect/Tune LINK TuneMLIR TuneQuant TuneSupport)
  tune_add_library(TuneKernelDialect FOLDER Dialect/Kernel LINK TuneDialect)
  tune_add_library(TuneContext FOLDER Context LINK TuneCalibration TuneMLIR TuneProfiling)
  tune_add_library(TuneBridge FOLDER Bridge LINK TuneContext TuneDialect)
  add_subdirectory(Target)
  tune_add_library(TuneTransforms FOLDER Transforms LINK TuneBridge TuneRecovery)
  tune_add_library(TuneReport FOLDER Report LINK TuneBridge)
  tune_add_library(TuneConversion FOLDER Conversion EXCEPT Offload
    LINK TuneBridge TuneImport TuneKernelDialect)
  tune_add_library(TunePipeline FOLDER Pipeline
    LINK TuneConversion TuneReport TuneTargetTuned TuneTransforms)
  tune_add_library(TuneOffload FOLDER Conversion/Offload LINK TunePipeline)
  tune_add_library(TuneRegistration FOLDER Registration LINK TuneOffload TuneTFLite)
  find_package(CLI11 REQUIRED CONFIG)
  tune_add_library(TuneDriver FOLDER Driver
    LINK TuneOnnx TuneOnnxExport TuneRegistration LINK_PRIVATE CLI11::CLI11)
  tune_precompile_mlir(TuneDialect
    TuneBridge TuneContext TuneConversion TuneDriver TuneKernelDialect TuneOffload TunePipeline
    TuneRegistration TuneReport TuneTargetTuned TuneTransforms TuneImport TuneTFLite)
endif()
add_subdirectory(CAPI)
