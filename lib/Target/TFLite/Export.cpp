//===- Export.cpp - tune-export-circle ------------------------------------===//

#include "tune/Target/Passes.h"

#include "ModelReader.h"
#include "RangeWriter.h"
#include "TensorReader.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Bridge/EntryPoint.h"
#include "tune/Support/FormatName.h"

#include <cmath>

namespace tune {
#define GEN_PASS_DEF_EXPORTCIRCLEPASS
#include "tune/Target/Passes.h.inc"

namespace {

using namespace tflite;

/// For an activation that import folds, such as dequantized weights.
solver::Range measureConstant(const importer::Value &constant) {
  solver::Range range{INFINITY, -INFINITY};
  for (float element : constant.values<float>())
    if (std::isfinite(element))
      range = {std::min(range.min, element), std::max(range.max, element)};
  return range.min <= range.max ? range : solver::Range{0, 0};
}

/// The name of the input or layer that gives each computed tensor its elements.
/// Reshapes do not count, since the IR lacks one that nothing reads.
std::map<rt::TensorId, std::string> nameDefinitions(const rt::Graph &graph) {
  std::map<rt::TensorId, std::string> names;
  for (const rt::Port &port : graph.inputs)
    names[port.tensor] = port.name;
  for (const rt::Layer &layer : graph.layers)
    names[layer.outputs[0]] =
        layer.op.is(OpKind::Reshape) ? names[layer.inputs[0]] : layer.name;
  return names;
}

/// For an output that nothing reads, the tensor that it is a part of; else
/// `id`.
rt::TensorId findWhole(const rt::Graph &graph, rt::TensorId id) {
  if (std::ranges::count(graph.outputs, id, &rt::Port::tensor) != 0 ||
      std::ranges::any_of(graph.layers, [&](const rt::Layer &layer) {
        return llvm::is_contained(layer.inputs, id);
      }))
    return id;
  for (const rt::Layer &layer : llvm::reverse(graph.layers)) {
    if (layer.outputs[0] != id)
      continue;
    if (layer.op.is(OpKind::Slice, OpKind::GatherElements))
      return layer.inputs[0];
    if (layer.op.is(OpKind::Reshape))
      id = layer.inputs[0];
  }
  return id;
}

/// Importing `model` has led to `entry`, so their layers have the same names.
Result<TensorRanges> matchRanges(const ModelFile &file,
                                 const ImportedModel &model,
                                 const EntryPoint &entry) {
  if (model.callsSubgraphs)
    return makeError("the model has IF or WHILE, and the tensors of subgraphs "
                     "cannot be given ranges");
  for (const auto &[tensor, value] : model.activations)
    if (readParameters(file, tensor))
      return makeError("tensor '", value.name,
                       "' is already quantized, expected a float model");

  for (size_t i = 0; i < entry.getGraph().layers.size(); ++i)
    if (entry.getLayer(i)->hasAttr(annotation::rescaled))
      return makeError("tensor '", entry.getGraph().layers[i].name,
                       "' has been rescaled, so its range is not the file's; "
                       "export before tune-equalize and tune-smooth");

  std::map<std::string, rt::TensorId> inEntry;
  for (const auto &[id, name] : nameDefinitions(entry.getGraph()))
    inEntry.emplace(name, id);
  std::map<rt::TensorId, std::string> layers =
      nameDefinitions(model.graph.graph);
  tuning::Ranges known = entry.getRanges();

  TensorRanges ranges;
  for (const auto &[tensor, value] : model.activations) {
    if (value.type != rt::ElementType::F32)
      continue;
    if (!value.isComputed()) {
      ranges[tensor] = measureConstant(value);
      continue;
    }
    // The IR may lack a layer that nothing reads, such as part of a split.
    const rt::Graph &graph = model.graph.graph;
    rt::TensorId id = inEntry.contains(layers.at(value.id))
                          ? value.id
                          : findWhole(graph, value.id);
    auto match = inEntry.find(layers[id]);
    if (match == inEntry.end() || !known[match->second] ||
        entry.getGraph().tensors[match->second].size() !=
            graph.tensors[id].size())
      return makeError("the IR has no range for tensor '", value.name,
                       "'; import this file and calibrate it before tune-fuse");
    ranges[tensor] = *known[match->second];
  }
  return ranges;
}

class ExportCirclePass : public impl::ExportCirclePassBase<ExportCirclePass> {
public:
  using Base::Base;

  void runOnOperation() override {
    if (failed(report(getOperation(), write())))
      signalPassFailure();
  }

private:
  Status write() {
    if (source.empty() || output.empty())
      return makeError("tune-export-circle needs source=FILE and output=FILE");
    TUNE_TRY(checkFormatName(output, {".circle"}));
    auto functions = getOperation().getOps<mlir::func::FuncOp>();
    if (!llvm::hasSingleElement(functions))
      return makeError("the IR has ", llvm::range_size(functions),
                       " functions, expected 1 to take ranges from");
    TUNE_ASSIGN(entry, EntryPoint::read(*functions.begin()));
    TUNE_ASSIGN(file, ModelFile::open(source));
    if (!file.isCircle())
      return makeError(file.path(), ": the file is a TFLite model, expected a "
                                    "circle model to copy");

    if (!entry.getGraph().states.empty())
      return makeError(file.path(),
                       ": the model has state, and cannot be given ranges");
    importer::ShapeMap shapes;
    for (const rt::Port &port : entry.getGraph().inputs)
      shapes[port.name] = entry.getGraph().tensors[port.tensor].shape;
    TUNE_ASSIGN(model, readModel(file, {shapes}));
    Result<TensorRanges> ranges = matchRanges(file, model, entry);
    Status status =
        ranges ? writeWithRanges(file, *ranges, output) : ranges.error();
    return status ? status
                  : makeError(file.path(), ": ", status.error().message);
  }
};

} // namespace
} // namespace tune
