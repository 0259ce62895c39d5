# The libraries, from the bottom up. Each is one folder, and its LINK names all that it may include.

find_package(Threads REQUIRED)
tune_add_library(TuneSupport FOLDER Support COLD File.cpp Parallel.cpp
  LINK_PRIVATE Threads::Threads)
add_subdirectory(Runtime)
target_include_directories(TuneSupport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/Runtime/external)
add_subdirectory(Device)
if(TUNE_BUILD_TOOLS)
  tune_add_library(TuneSolver FOLDER Solver LINK TuneSupport)
  add_subdirectory(Data)
endif()

if(TUNE_BUILD_COMPILER)
  tune_add_library(TuneQuant FOLDER Quant LINK TuneRuntime)
  add_subdirectory(Tuning)
  tune_add_library(TuneRecovery FOLDER Recovery LINK TuneSearch)
  tune_precompile(TuneAnalysis
    HEADERS <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <mutex> <numeric> <random>
            <set> <nlohmann/json.hpp> <tune/Runtime/Ops.h> <tune/Runtime/Session.h>
    FOR TuneCalibration TuneData TuneEvaluation TunePlan TuneProfiling TuneQuant TuneRecovery
        TuneSearch TuneSolver)

  add_subdirectory(../include/tune ${PROJECT_BINARY_DIR}/include/tune)
  tune_add_library(TuneDialect FOLDER Dialect/Tune LINK TuneMLIR TuneQuant TuneSupport)
  tune_add_library(TuneKernelDialect FOLDER Dialect/Kernel LINK TuneDialect)
  tune_add_library(TuneContext FOLDER Context LINK TuneCalibration TuneMLIR TuneProfiling)
  tune_add_library(TuneBridge FOLDER Bridge LINK TuneContext TuneDialect)
  add_subdirectory(Target)
  tune_add_library(TuneTransforms FOLDER Transforms LINK TuneBridge TuneRecovery TuneTFLiteExport)
  tune_add_library(TuneReport FOLDER Report LINK TuneBridge)
  tune_add_library(TuneConversion FOLDER Conversion EXCEPT Linalg Offload
    LINK TuneBridge TuneImport TuneKernelDialect)
  tune_add_library(TunePipeline FOLDER Pipeline
    LINK TuneConversion TuneReport TuneTargetTuned TuneTransforms)
  tune_add_library(TuneLinalg FOLDER Conversion/Linalg LINK TuneConversion)
  tune_add_library(TuneOffload FOLDER Conversion/Offload LINK TunePipeline)
  tune_add_library(TuneRegistration FOLDER Registration LINK TuneLinalg TuneOffload TuneTFLite)
  find_package(CLI11 REQUIRED CONFIG)
  tune_add_library(TuneDriver FOLDER Driver
    LINK TuneOnnx TuneOnnxExport TunePipeline TuneTFLite LINK_PRIVATE CLI11::CLI11)
  tune_precompile(TuneDialect
    HEADERS <algorithm> <cmath> <map> <set> <mlir/Bytecode/BytecodeOpInterface.h>
            <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Dialect/Quant/IR/QuantTypes.h>
            <mlir/IR/OpImplementation.h> <mlir/IR/PatternMatch.h> <mlir/Pass/PassManager.h>
            <mlir/Pass/Pass.h> <tune/Runtime/Ops.h>
    FOR TuneBridge TuneContext TuneConversion TuneDriver TuneImport TuneKernelDialect TuneLinalg
        TuneOffload TuneOnnx TuneOnnxExport TunePipeline TuneRegistration TuneReport
        TuneTargetTuned TuneTFLite TuneTFLiteExport TuneTransforms)
endif()
add_subdirectory(CAPI)
