//===- Export.cpp - The tune dialect to QDQ ONNX --------------------------===//

#include "tune/Target/ONNX/Export.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"

#include "Exporter.h"
#include "Writer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Bridge/PortNotes.h"
#include "tune/Dialect/Tune/TuneOps.h"
#include "tune/Dialect/Tune/Unroll.h"

using namespace mlir;
using namespace tune;

Status tune::checkOnnxExport(ModuleOp module) {
  Status status;
  module->walk([&](LayerOpInterface layer) {
    if (status && layer.getOp().is(OpFamily::Dynamic))
      status = makeError("layer '", layer.getLayerName().str(), "' is a ",
                         layer.getOp().name(), ", which has no export to ONNX");
  });
  return status;
}

Status tune::exportOnnx(ModuleOp module, const std::string &path,
                        const OnnxExportOptions &options) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (functions.size() != 1)
    return makeError("found ", functions.size(), " functions of the tune ",
                     "dialect, expected 1: an ONNX model has one entry point");
  // IR that was only imported still has its ports in f32.
  OwningOpRef<func::FuncOp> copy = functions.front().clone();
  TUNE_TRY(checkOnnxExport(module));
  fixSizes(*copy);
  TUNE_TRY(expandForExport(*copy, "export to ONNX"));
  Result<EntryPoint> entry = EntryPoint::read(*copy);
  TUNE_TRY(entry);
  TUNE_TRY(entry->checkTypesAreFinal());
  TUNE_TRY(convertPorts(*entry));
  entry = EntryPoint::read(*copy);
  TUNE_TRY(entry);
  Result<exporter::OnnxGraph> graph = exporter::translate(entry->getGraph());
  TUNE_TRY(graph);
  return exporter::writeModel(*graph, path, externalDataPath(path),
                              options.externalData);
}
