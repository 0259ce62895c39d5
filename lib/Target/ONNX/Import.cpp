//===- Import.cpp - ONNX to the tune dialect ------------------------------===//

#include "tune/Target/ONNX/Import.h"

#include "ModelReader.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tune/Dialect/Tune/Rewriting.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"

using namespace mlir;
using namespace tune;

Status tune::addInputShape(ImportOptions &options, StringRef argument) {
  // The name may hold an equals sign; the shape cannot.
  auto [name, sizes] = argument.rsplit('=');
  SmallVector<StringRef> parts;
  sizes.split(parts, 'x');
  rt::Shape shape;
  bool valid = !name.empty();
  for (StringRef part : parts)
    valid &= !part.getAsInteger(10, shape.emplace_back());
  if (!valid || !rt::isValidShape(shape))
    return makeError(
        "--input-shape is '", argument,
        "', expected a name and positive sizes, such as image=1x3x224x224");
  if (!options.inputShapes.emplace(name, shape).second)
    return makeError("--input-shape names '", name, "' twice");
  return {};
}

static void emitFunction(OpBuilder &builder, importer::ImportedGraph imported) {
  rt::Graph &graph = imported.graph;
  Location location = builder.getUnknownLoc();
  auto typesOf = [&](ArrayRef<rt::Port> ports) {
    return llvm::map_to_vector(ports, [&](const rt::Port &port) -> Type {
      return toTensorType(builder.getContext(), graph.tensors[port.tensor]);
    });
  };
  auto function = func::FuncOp::create(
      builder, location, "main",
      builder.getFunctionType(typesOf(graph.inputs), typesOf(graph.outputs)));
  builder.setInsertionPointToEnd(function.addEntryBlock());

  std::vector<Value> values(graph.tensors.size());
  for (auto [index, port] : llvm::enumerate(graph.inputs)) {
    function.setArgAttr(index, TuneDialect::portNameAttr,
                        builder.getStringAttr(port.name));
    values[port.tensor] = function.getArgument(index);
  }
  auto valueOf = [&](rt::TensorId id) {
    if (id == rt::noTensor)
      return Value();
    if (!values[id]) {
      values[id] = createConstant(builder, location, graph.tensors[id]);
      graph.tensors[id].data.reset();
    }
    return values[id];
  };

  for (const rt::Layer &layer : graph.layers) {
    Result<LayerOpInterface> op = createLayer(
        builder, location, layer.op, layer.name,
        llvm::map_to_vector(layer.inputs, valueOf), layer.attributes);
    assert(op && "the graph builder checks each layer");
    if (imported.generatedNames.contains(layer.name))
      markNameGenerated(*op);
    values[layer.outputs[0]] = (*op)->getResult(0);
  }

  SmallVector<Value> results;
  for (auto [index, port] : llvm::enumerate(graph.outputs)) {
    function.setResultAttr(index, TuneDialect::portNameAttr,
                           builder.getStringAttr(port.name));
    results.push_back(valueOf(port.tensor));
  }
  func::ReturnOp::create(builder, location, results);
}

OwningOpRef<ModuleOp> tune::importOnnx(StringRef path, MLIRContext *context,
                                       const ImportOptions &options) {
  context->loadDialect<func::FuncDialect, TuneDialect>();
  OpBuilder builder(context);
  Result<importer::ImportedGraph> imported = importer::readModel(
      path.str(), options.inputShapes, options.sampleShapes);
  if (!imported) {
    emitError(builder.getUnknownLoc()) << imported.error().message;
    return nullptr;
  }
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder.getUnknownLoc());
  builder.setInsertionPointToEnd(module->getBody());
  emitFunction(builder, std::move(*imported));
  return module;
}
