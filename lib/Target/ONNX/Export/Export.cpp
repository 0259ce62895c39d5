//===- Export.cpp - The tune dialect to QDQ ONNX --------------------------===//

#include "tune/Target/ONNX/Export.h"

#include "Exporter.h"
#include "Writer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Quant/QuantizeLayer.h"
#include "tune/Transforms/EntryPoint.h"
#include "tune/Transforms/Ports/Ports.h"

using namespace mlir;
using namespace tune;

/// Stores as u8, with the same values, the weights that ONNX Runtime's u8 x i8
/// kernels could saturate on. Its u8 x u8 kernels are slower, but exact.
static rt::Graph avoidSaturation(rt::Graph graph) {
  for (rt::Layer &layer : graph.layers) {
    if (!quantization::canSaturate(graph, layer))
      continue;
    rt::Tensor weights = graph.tensors[layer.inputs[1]];
    std::span<const int8_t> values = weights.values<int8_t>();
    if (llvm::all_of(values, [](int8_t value) {
          return std::abs(value) <= quantization::largestSafeWeight;
        }))
      continue;
    std::vector<uint8_t> shifted(values.size());
    llvm::transform(values, shifted.begin(),
                    [](int8_t value) { return value + 128; });
    weights.type = rt::ElementType::U8;
    weights.quantization.zeroPoint += 128;
    weights.data = rt::ownData(std::move(shifted));
    layer.inputs[1] = graph.addTensor(std::move(weights));
  }
  return graph;
}

Status tune::exportOnnx(ModuleOp module, const std::string &path,
                        const OnnxExportOptions &options) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (functions.size() != 1)
    return makeError("found ", functions.size(), " functions of the tune ",
                     "dialect, expected 1: an ONNX model has one entry point");
  // IR that was only imported still has its ports in f32.
  OwningOpRef<func::FuncOp> copy = functions.front().clone();
  Result<EntryPoint> entry = EntryPoint::read(*copy);
  TUNE_TRY(entry);
  TUNE_TRY(entry->checkTypesAreFinal());
  TUNE_TRY(convertPorts(*entry));
  entry = EntryPoint::read(*copy);
  TUNE_TRY(entry);
  Result<exporter::OnnxGraph> graph =
      exporter::translate(avoidSaturation(entry->getGraph()));
  TUNE_TRY(graph);
  return exporter::writeModel(*graph, path, externalDataPath(path),
                              options.externalData);
}
