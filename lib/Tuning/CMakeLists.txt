find_package(nlohmann_json REQUIRED CONFIG)

tune_add_library(TuneAnalysis FOLDER Analysis LINK TuneData TuneSolver)
tune_add_library(TunePlan FOLDER Plan LINK TuneAnalysis TuneQuant nlohmann_json::nlohmann_json)
tune_add_library(TuneEvaluation FOLDER Evaluation LINK TunePlan)
tune_add_library(TuneCalibration FOLDER Calibration LINK TuneEvaluation)
target_compile_definitions(TuneCalibration PRIVATE TUNE_VERSION="${PROJECT_VERSION}")
tune_add_library(TuneProfiling FOLDER Profiling LINK TuneDevice TunePlan)
tune_add_library(TuneSearch FOLDER Search LINK TuneCalibration TuneProfiling)
