//===- Export.cpp - A module as the graph to export -----------------------===//

#include "tune/Bridge/Export.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Unroll.h"

using namespace mlir;
using namespace tune;

Status tune::checkStaticExport(ModuleOp module, std::string_view format) {
  Status status;
  module->walk([&](LayerOpInterface layer) {
    if (status && layer.getOp().is(OpFamily::Dynamic))
      status =
          makeError("layer '", layer.getLayerName().str(), "' is a ",
                    layer.getOp().name(), ", which has no export to ", format);
  });
  return status;
}

Status
tune::withExportedGraph(ModuleOp module, std::string_view format,
                        bool convertsPorts,
                        function_ref<Status(const EntryPoint &)> action) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (functions.size() != 1)
    return makeError("found ", functions.size(), " functions of the tune ",
                     "dialect, expected 1: an export to ", format,
                     " has one entry point");
  TUNE_TRY(checkStaticExport(module, format));
  OwningOpRef<func::FuncOp> copy = functions.front().clone();
  fixSizes(*copy);
  TUNE_TRY(expandForExport(*copy, concat("export to ", format)));
  Result<EntryPoint> entry = EntryPoint::read(*copy);
  TUNE_TRY(entry);
  // IR that was only imported still has its ports in f32.
  if (convertsPorts) {
    TUNE_TRY(entry->checkTypesAreFinal());
    TUNE_TRY(convertPorts(*entry));
    entry = EntryPoint::read(*copy);
    TUNE_TRY(entry);
  }
  return action(*entry);
}
