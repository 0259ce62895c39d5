if(TUNE_BUILD_TOOLS)
  find_package(CLI11 REQUIRED CONFIG)
  find_package(nlohmann_json REQUIRED CONFIG)
  tune_add_tool(tune-run
    SOURCES
      Benchmark.cpp Options.cpp Reports.cpp RunSamples.cpp Runner.cpp tune-run.cpp
    LINK
      TuneData TuneDevice TuneRuntime TuneSolver TuneSupport
      CLI11::CLI11 nlohmann_json::nlohmann_json)
else()
  tune_add_tool(tune-run SOURCES ServeOnly.cpp LINK TuneDevice)
endif()
# The time goes to the libraries, and optimising these headers is slow.
target_compile_options(tune-run PRIVATE $<$<CONFIG:Release>:-O1>)
# Loading the shared C++ library would add a tenth to a small model's memory.
if(NOT TUNE_SANITIZE)
  target_link_options(tune-run PRIVATE -static-libstdc++ -Wl,--gc-sections)
endif()
