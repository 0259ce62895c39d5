//===- Plugin.cpp - Our dialects and passes for the stock mlir-opt --------===//

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "tune/Registration.h"

#include <mutex>

/// Either entry point brings the passes, and a host may call both.
static void registerPassesOnce() {
  static std::once_flag once;
  std::call_once(once, tune::registerPasses);
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Tune", TUNE_VERSION,
          [](mlir::DialectRegistry *registry) {
            tune::registerDialects(*registry);
            registerPassesOnce();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Tune", TUNE_VERSION, registerPassesOnce};
}
